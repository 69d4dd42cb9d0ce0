#include "recording/read/stream.h"

#include <ctype.h>
#include <zstd_errors.h>

#include "base/limits.h"
#include "recording/read/swap.h"

#define BUFFER_SIZE (256 * KIB)

/* This is far more types than perf and simpleperf have, yet tells records from garbage. */
enum {
	PLAUSIBLE_TYPES = 1024
};

static void stop(struct record_stream *stream, enum stream_damage damage)
{
	stream->has_ended = true;
	stream->damage = damage;
}

static void consume(struct unparsed_bytes *unparsed, size_t size)
{
	unparsed->next += size;
	unparsed->left -= size;
}

static void consume_stored(struct record_stream *stream, size_t size)
{
	consume(&stream->stored, size);
	stream->unread.offset += size;
	stream->unread.size -= size;
}

/* Yields free buffer space in which the record that `unparsed` begins can be completed. */
static struct error *find_room(struct record_stream *stream, struct unparsed_bytes *unparsed,
			       ZSTD_outBuffer *room)
{
	struct record_block *block = unparsed->block;

	if (!block ||
	    (size_t)(unparsed->next - block->buffer) > block->capacity - RECORD_MAX_SIZE) {
		block = TRY_ALLOC(record_block_new_buffer(BUFFER_SIZE, stream->buffered));
		if (unparsed->left)
			memcpy(block->buffer, unparsed->next, unparsed->left);
		record_block_release(unparsed->block);
		*unparsed = (struct unparsed_bytes){ block, block->buffer, unparsed->left };
	}

	size_t used = (size_t)(unparsed->next - block->buffer) + unparsed->left;

	*room = (ZSTD_outBuffer){ block->buffer + used, block->capacity - used, 0 };
	return NULL;
}

static struct error *move_window(struct record_stream *stream)
{
	struct file_section window = { stream->unread.offset,
				       MIN(stream->unread.size, WINDOW_SIZE) };
	struct record_block *block = TRY_ALLOC(record_block_new_window(stream->input, window));

	record_block_release(stream->stored.block);
	stream->stored = (struct unparsed_bytes){ block, stream->input->memory.data + window.offset,
						  (size_t)window.size };
	return NULL;
}

/* Makes `size` stored bytes available, or as many as there are. */
static struct error *fetch_stored(struct record_stream *stream, size_t size)
{
	struct unparsed_bytes *stored = &stream->stored;
	uint64_t more = stream->unread.size - stored->left;
	ZSTD_outBuffer room = { 0 };

	if (stored->left >= size || !more)
		return NULL;
	if (stream->input->memory.data && !stream->info->is_swapped)
		return move_window(stream);

	TRY(find_room(stream, stored, &room));
	TRY(byte_source_read(stream->input, stream->unread.offset + stored->left, room.dst,
			     size - stored->left, (size_t)MIN(room.size, more), &room.pos));
	stored->left += room.pos;
	return NULL;
}

/*
 * Makes `size` decompressed bytes available, or as many as the current COMPRESSED record yields. A
 * record may straddle two COMPRESSED records.
 */
static struct error *fetch_inflated(struct record_stream *stream, size_t size)
{
	while (stream->inflated.left < size && !stream->has_ended) {
		size_t consumed = stream->deflated.pos;
		ZSTD_outBuffer room = { 0 };

		TRY(find_room(stream, &stream->inflated, &room));

		size_t status = ZSTD_decompressStream(stream->zstd, &room, &stream->deflated);

		if (ZSTD_getErrorCode(status) == ZSTD_error_memory_allocation)
			return error_no_memory();
		stream->inflated.left += room.pos;
		stream->inflated_total += room.pos;
		if (ZSTD_isError(status))
			stop(stream, DAMAGE_COMPRESSION);
		else if (stream->inflated_total >
			 LIMIT_FREE_EXPANSION + stream->deflated_total * LIMIT_COMPRESSION_RATIO)
			stop(stream, DAMAGE_RATIO);
		else if (!room.pos && stream->deflated.pos == consumed)
			break;
	}
	return NULL;
}

static inline struct record_header header_at(const struct record_stream *stream,
					     const uint8_t *data)
{
	struct cursor cursor = cursor_over(data, RECORD_HEADER_SIZE, stream->info->is_swapped);
	uint32_t type = cursor_u32(&cursor);
	uint16_t misc = cursor_u16(&cursor);

	return (struct record_header){ type, misc, cursor_u16(&cursor) };
}

static bool is_plausible(struct record_header header)
{
	return header.size >= RECORD_HEADER_SIZE && header.type &&
	       (header.type & ~(uint32_t)RECORD_SIMPLEPERF_FIRST) < PLAUSIBLE_TYPES;
}

static bool looks_like_text(const uint8_t *header)
{
	for (size_t i = 0; i < RECORD_HEADER_SIZE; i++)
		if (!isprint(header[i]) && !isspace(header[i]))
			return false;
	return true;
}

/* Leaves `header` zeroed unless a whole record now starts at unparsed->next. */
static struct error *fetch_record(struct record_stream *stream, struct unparsed_bytes *unparsed,
				  struct error *(*fetch)(struct record_stream *, size_t),
				  struct record_header *header)
{
	*header = (struct record_header){ 0 };
	TRY(fetch(stream, RECORD_HEADER_SIZE));
	if (unparsed->left < RECORD_HEADER_SIZE)
		return NULL;

	struct record_header found = header_at(stream, unparsed->next);

	if (!is_plausible(found)) {
		stop(stream, looks_like_text(unparsed->next) ? DAMAGE_TEXT : DAMAGE_NO_RECORD);
		return NULL;
	}
	TRY(fetch(stream, found.size));
	if (unparsed->left < found.size)
		return NULL;
	if (stream->info->is_swapped)
		swap_record_body(stream->info,
				 memcpy((void *)unparsed->next, &found, sizeof(found)));
	*header = found;
	return NULL;
}

static struct error *start_inflating(struct record_stream *stream, uint32_t type,
				     struct cursor body)
{
	uint64_t size = type == RECORD_COMPRESSED2 ? cursor_u64(&body) : body.left;
	const void *data = cursor_take(&body, size);

	if (body.overrun) {
		stop(stream, DAMAGE_COMPRESSION);
		return NULL;
	}
	if (!stream->zstd)
		stream->zstd = TRY_ALLOC(ZSTD_createDCtx());
	stream->deflated = (ZSTD_inBuffer){ data, (size_t)size, 0 };
	stream->deflated_total += size;
	stream->is_inflating = true;
	return NULL;
}

/* Handles the tool records that carry compressed records or are followed by trailing data. */
static struct error *follow(struct record_stream *stream, const uint8_t *data)
{
	struct record record = record_at(data);
	struct cursor body = record_body(&record);

	body.swap = stream->info->is_swapped;
	if (record.type == RECORD_COMPRESSED || record.type == RECORD_COMPRESSED2)
		return start_inflating(stream, record.type, body);
	if (record.type == RECORD_AUXTRACE)
		stream->trailing = cursor_u64(&body);
	/* An old simpleperf keeps the tracing data inside its record. */
	if (record.type == RECORD_HEADER_TRACING_DATA && body.left <= sizeof(uint64_t))
		stream->trailing = cursor_u32(&body);
	if (stream->trailing) {
		record_block_release(stream->trailing_owner);
		stream->trailing_owner = record_block_retain(stream->stored.block);
	}
	return NULL;
}

static struct error *next_stored(struct record_stream *stream, struct raw_record *record)
{
	struct record_header header;

	TRY(record_stream_copy_trailing(stream, NULL));
	if (stream->has_ended)
		return NULL;
	stream->offset = stream->unread.offset;
	TRY(fetch_record(stream, &stream->stored, fetch_stored, &header));
	if (!header.size) {
		if (!stream->has_ended)
			stop(stream, stream->stored.left || stream->inflated.left ? DAMAGE_TRUNCATED
										  : DAMAGE_NONE);
		return NULL;
	}
	*record = (struct raw_record){ stream->stored.next, stream->stored.block, stream->offset };
	consume_stored(stream, header.size);
	return follow(stream, record->data);
}

struct error *record_stream_next(struct record_stream *stream, struct raw_record *record)
{
	struct unparsed_bytes *inflated = &stream->inflated;
	struct record_header header = { 0 };

	*record = stream->put_back;
	stream->put_back = (struct raw_record){ 0 };
	if (record->data)
		return NULL;
	if (stream->is_inflating)
		TRY(fetch_record(stream, inflated, fetch_inflated, &header));
	if (!header.size) {
		stream->is_inflating = false;
		return next_stored(stream, record);
	}
	*record = (struct raw_record){
		.data = inflated->next,
		.block = inflated->block,
		.offset = stream->offset,
		.was_compressed = true,
	};
	consume(inflated, header.size);
	return NULL;
}

struct bytes record_stream_peek(const struct record_stream *stream, const struct raw_record *last)
{
	const struct unparsed_bytes *unparsed =
		last->was_compressed ? &stream->inflated : &stream->stored;

	/* Records in the other byte order are swapped one by one, so none can be peeked at. */
	return (struct bytes){ unparsed->next, stream->info->is_swapped ? 0 : unparsed->left };
}

void record_stream_skip(struct record_stream *stream, const struct raw_record *last, size_t size)
{
	if (last->was_compressed)
		consume(&stream->inflated, size);
	else
		consume_stored(stream, size);
}

void record_stream_put_back(struct record_stream *stream, const struct raw_record *record)
{
	stream->put_back = *record;
}

struct error *record_stream_copy_trailing(struct record_stream *stream, struct sink *sink)
{
	while (stream->trailing) {
		TRY(fetch_stored(stream, 1));

		size_t size = (size_t)MIN(stream->trailing, stream->stored.left);

		if (!size) {
			stream->trailing = 0;
			stop(stream, DAMAGE_TRUNCATED);
			break;
		}
		if (sink)
			TRY(sink->write(sink, stream->stored.next, size));
		consume_stored(stream, size);
		stream->trailing -= size;
	}
	return NULL;
}

void record_stream_free(struct record_stream *stream)
{
	record_block_release(stream->stored.block);
	record_block_release(stream->inflated.block);
	record_block_release(stream->trailing_owner);
	ZSTD_freeDCtx(stream->zstd);
	*stream = (struct record_stream){ 0 };
}
