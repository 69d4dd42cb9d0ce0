#include "recording/read/stream.h"

#include <ctype.h>
#include <zstd_errors.h>

#include "base/limits.h"
#include "recording/read/swap.h"

#define BUFFER_SIZE (256 * KIB)

/* Far more types than perf and simpleperf have, and few enough to tell records from garbage. */
enum {
	PLAUSIBLE_TYPES = 1024
};

static void stop(struct stream *stream, enum damage damage)
{
	stream->has_ended = true;
	stream->damage = damage;
}

static void consume(struct uncut *uncut, size_t size)
{
	uncut->next += size;
	uncut->left -= size;
}

static void consume_stored(struct stream *stream, size_t size)
{
	consume(&stream->stored, size);
	stream->unread.offset += size;
	stream->unread.size -= size;
}

/* Yields the free part of a buffer, in which the record that `uncut` begins can become whole. */
static struct error *find_room(struct stream *stream, struct uncut *uncut, ZSTD_outBuffer *room)
{
	struct block *block = uncut->block;

	if (!block || (size_t)(uncut->next - block->buffer) > block->capacity - RECORD_MAX_SIZE) {
		block = TRY_ALLOC(block_new_buffer(BUFFER_SIZE, stream->buffered));
		if (uncut->left)
			memcpy(block->buffer, uncut->next, uncut->left);
		block_release(uncut->block);
		*uncut = (struct uncut){ block, block->buffer, uncut->left };
	}

	size_t used = (size_t)(uncut->next - block->buffer) + uncut->left;

	*room = (ZSTD_outBuffer){ block->buffer + used, block->capacity - used, 0 };
	return NULL;
}

static struct error *move_window(struct stream *stream)
{
	struct section window = { stream->unread.offset, MIN(stream->unread.size, WINDOW_SIZE) };
	struct block *block = TRY_ALLOC(block_new_window(stream->medium, window));

	block_release(stream->stored.block);
	stream->stored = (struct uncut){ block, stream->medium->memory.data + window.offset,
					 (size_t)window.size };
	return NULL;
}

/* Makes `size` stored bytes available, or as many as there are. */
static struct error *fetch_stored(struct stream *stream, size_t size)
{
	struct uncut *stored = &stream->stored;
	uint64_t more = stream->unread.size - stored->left;
	ZSTD_outBuffer room = { 0 };

	if (stored->left >= size || !more)
		return NULL;
	if (stream->medium->memory.data && !stream->info->is_swapped)
		return move_window(stream);

	TRY(find_room(stream, stored, &room));
	TRY(medium_read(stream->medium, stream->unread.offset + stored->left, room.dst,
			size - stored->left, (size_t)MIN(room.size, more), &room.pos));
	stored->left += room.pos;
	return NULL;
}

/* The same for what the current COMPRESSED record yields. Records straddle those. */
static struct error *fetch_inflated(struct stream *stream, size_t size)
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

static inline struct record_header header_at(const struct stream *stream, const uint8_t *data)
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

/* Leaves `header` zeroed unless a whole record now starts at uncut->next. */
static struct error *fetch_record(struct stream *stream, struct uncut *uncut,
				  struct error *(*fetch)(struct stream *, size_t),
				  struct record_header *header)
{
	*header = (struct record_header){ 0 };
	TRY(fetch(stream, RECORD_HEADER_SIZE));
	if (uncut->left < RECORD_HEADER_SIZE)
		return NULL;

	struct record_header found = header_at(stream, uncut->next);

	if (!is_plausible(found)) {
		stop(stream, looks_like_text(uncut->next) ? DAMAGE_TEXT : DAMAGE_NO_RECORD);
		return NULL;
	}
	TRY(fetch(stream, found.size));
	if (uncut->left < found.size)
		return NULL;
	if (stream->info->is_swapped)
		swap_record_body(stream->info, memcpy((void *)uncut->next, &found, sizeof(found)));
	*header = found;
	return NULL;
}

static struct error *start_inflating(struct stream *stream, uint32_t type, struct cursor body)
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

/* Some of the tool's records change how the stream goes on. */
static struct error *follow(struct stream *stream, const uint8_t *data)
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
		block_release(stream->announcer);
		stream->announcer = block_retain(stream->stored.block);
	}
	return NULL;
}

static struct error *next_stored(struct stream *stream, struct cut_record *record)
{
	struct record_header header;

	TRY(stream_copy_trailing(stream, NULL));
	if (stream->has_ended)
		return NULL;
	stream->offset = stream->unread.offset;
	TRY(fetch_record(stream, &stream->stored, fetch_stored, &header));
	if (!header.size) {
		if (!stream->has_ended)
			stop(stream, stream->stored.left || stream->inflated.left ? DAMAGE_CUT
										  : DAMAGE_NONE);
		return NULL;
	}
	*record = (struct cut_record){ stream->stored.next, stream->stored.block, stream->offset };
	consume_stored(stream, header.size);
	return follow(stream, record->data);
}

struct error *stream_next(struct stream *stream, struct cut_record *record)
{
	struct uncut *inflated = &stream->inflated;
	struct record_header header = { 0 };

	*record = stream->put_back;
	stream->put_back = (struct cut_record){ 0 };
	if (record->data)
		return NULL;
	if (stream->is_inflating)
		TRY(fetch_record(stream, inflated, fetch_inflated, &header));
	if (!header.size) {
		stream->is_inflating = false;
		return next_stored(stream, record);
	}
	*record = (struct cut_record){
		.data = inflated->next,
		.block = inflated->block,
		.offset = stream->offset,
		.was_compressed = true,
	};
	consume(inflated, header.size);
	return NULL;
}

struct bytes stream_peek(const struct stream *stream, const struct cut_record *last)
{
	const struct uncut *uncut = last->was_compressed ? &stream->inflated : &stream->stored;

	/* Records in the other byte order are swapped as they are cut. */
	return (struct bytes){ uncut->next, stream->info->is_swapped ? 0 : uncut->left };
}

void stream_skip(struct stream *stream, const struct cut_record *last, size_t size)
{
	if (last->was_compressed)
		consume(&stream->inflated, size);
	else
		consume_stored(stream, size);
}

void stream_put_back(struct stream *stream, const struct cut_record *record)
{
	stream->put_back = *record;
}

struct error *stream_copy_trailing(struct stream *stream, struct sink *sink)
{
	while (stream->trailing) {
		TRY(fetch_stored(stream, 1));

		size_t size = (size_t)MIN(stream->trailing, stream->stored.left);

		if (!size) {
			stream->trailing = 0;
			stop(stream, DAMAGE_CUT);
			break;
		}
		if (sink)
			TRY(sink->write(sink, stream->stored.next, size));
		consume_stored(stream, size);
		stream->trailing -= size;
	}
	return NULL;
}

void stream_free(struct stream *stream)
{
	block_release(stream->stored.block);
	block_release(stream->inflated.block);
	block_release(stream->announcer);
	ZSTD_freeDCtx(stream->zstd);
	*stream = (struct stream){ 0 };
}
