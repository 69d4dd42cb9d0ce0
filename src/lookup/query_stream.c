#include "lookup/query_stream.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "base/limits.h"

#define READ_SIZE (256 * KIB)
#define LARGEST_BATCH (8 * MIB)

/* After a read this large the input is taken to come in bulk, and a short pause is waited out. */
#define BULK_READ_SIZE (4 * KIB)
#define BULK_PATIENCE_MS 50

static void drop_batch(struct query_stream *stream)
{
	struct text *buffer = &stream->buffer;

	stream->queries.list.count = 0;
	if (!stream->parsed_size)
		return;
	buffer->size -= stream->parsed_size;
	memmove(buffer->data, buffer->data + stream->parsed_size, buffer->size);
	stream->parsed_size = 0;
}

static struct error *read_until_pause(struct query_stream *stream)
{
	struct pollfd input = { stream->fd, POLLIN };
	struct text *buffer = &stream->buffer;
	ssize_t size;

	do {
		if (!text_reserve(buffer, READ_SIZE))
			return error_no_memory();
		size = TEMP_FAILURE_RETRY(read(input.fd, buffer->data + buffer->size, READ_SIZE));
		if (size < 0)
			return error_system(errno, "%s", stream->name);
		buffer->size += (size_t)size;
	} while (size && buffer->size < LARGEST_BATCH &&
		 poll(&input, 1, (size_t)size >= BULK_READ_SIZE ? BULK_PATIENCE_MS : 0) > 0);
	stream->has_ended = !size;
	stream->had_text |= buffer->size > 0;
	return NULL;
}

/* Parses the first `size` bytes of the buffer, which are whole lines. */
static struct error *parse_batch(struct query_stream *stream, size_t size)
{
	struct line_scanner scanner = line_scanner_over(stream->buffer.data, size);

	if (memchr(stream->buffer.data, '\0', size))
		return error_new(ERROR_BAD_INPUT,
				 "%s: has NUL bytes; if it is UTF-16, convert it to UTF-8",
				 stream->name);
	stream->parsed_size = size;
	for (struct slice line; scan_line(&scanner, &line);)
		if (!query_line_is_prose(line))
			TRY(queries_parse(&stream->queries, line));
	return NULL;
}

struct error *query_stream_read(struct query_stream *stream)
{
	const struct text *buffer = &stream->buffer;

	drop_batch(stream);
	TRY(read_until_pause(stream));

	const char *last =
		memrchr(buffer->data, line_end_in(buffer->data, buffer->size), buffer->size);
	size_t whole = last ? (size_t)(last - buffer->data) + 1 : 0;

	if (buffer->size - whole > LIMIT_NAME_LENGTH)
		return error_new(ERROR_LIMIT, "%s: a line is over %zu bytes long", stream->name,
				 LIMIT_NAME_LENGTH);
	return parse_batch(stream, stream->has_ended ? buffer->size : whole);
}

void query_stream_free(struct query_stream *stream)
{
	vec_free(&stream->queries.list);
	text_free(&stream->buffer);
}
