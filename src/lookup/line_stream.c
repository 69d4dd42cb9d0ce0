#include "lookup/line_stream.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/limits.h"

#define READ_SIZE (256 * KIB)
#define LARGEST_BATCH (8 * MIB)
#define LONGEST_BATCH_MS 1000
#define STALL_MS 700
#define LONGEST_HOLD_MS 30000

/* After a read this large the input is taken to come in bulk, and a short pause is waited out. */
#define BULK_READ_SIZE (4 * KIB)
#define BULK_PATIENCE_MS 50

static struct error *read_more(struct line_stream *stream)
{
	struct pollfd input = { stream->fd, POLLIN };
	struct text *buffer = &stream->buffer;

	if (!text_reserve(buffer, READ_SIZE))
		return error_no_memory();

	ssize_t size = TEMP_FAILURE_RETRY(read(input.fd, buffer->data + buffer->size, READ_SIZE));

	if (size < 0)
		return error_system(errno, "%s", stream->name);
	buffer->size += (size_t)size;

	int patience =
		MAX(stream->patience_ms, (size_t)size >= BULK_READ_SIZE ? BULK_PATIENCE_MS : 0);

	stream->has_ended = !size;
	stream->has_paused = !size || poll(&input, 1, patience) <= 0;
	return NULL;
}

struct error *line_stream_read(struct line_stream *stream)
{
	struct text *buffer = &stream->buffer;

	buffer->size -= stream->lines.size;
	if (stream->lines.size)
		memmove(buffer->data, slice_end(stream->lines), buffer->size);
	stream->has_stalled =
		stream->held_since_ms &&
		(clock_now_ms(CLOCK_MONOTONIC) - stream->held_since_ms > LONGEST_HOLD_MS ||
		 poll(&(struct pollfd){ stream->fd, POLLIN }, 1, STALL_MS) <= 0);
	stream->has_paused = stream->has_stalled;
	if (!stream->has_stalled)
		TRY(read_more(stream));
	for (uint64_t began = clock_now_ms(CLOCK_MONOTONIC);
	     !stream->has_paused && buffer->size < LARGEST_BATCH &&
	     clock_now_ms(CLOCK_MONOTONIC) - began < LONGEST_BATCH_MS;)
		TRY(read_more(stream));

	const char *last =
		memrchr(buffer->data, line_end_in(buffer->data, buffer->size), buffer->size);
	size_t whole = last ? (size_t)(last - buffer->data) + 1 : 0;

	stream->ends_within_line = buffer->size - whole > LIMIT_NAME_LENGTH;
	stream->lines = (struct slice){ buffer->data, stream->has_ended || stream->ends_within_line
							      ? buffer->size
							      : whole };
	return NULL;
}

void line_stream_hold_back(struct line_stream *stream, size_t size)
{
	if (size == stream->lines.size)
		stream->held_since_ms = 0;
	else if (size || !stream->held_since_ms)
		stream->held_since_ms = clock_now_ms(CLOCK_MONOTONIC);
	stream->lines.size = size;
}

void line_stream_free(struct line_stream *stream)
{
	text_free(&stream->buffer);
}
