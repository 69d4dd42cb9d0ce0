/*
 * Blocks are deflated one by one, and joined into one member: a web browser refuses a second. zlib
 * can end a block without ending the stream, which libdeflate cannot.
 */
#include "base/gzip.h"

#include <libdeflate.h>
#include <zlib.h>

#include "base/pieces.h"

enum {
	MEMORY_LEVEL = 8,
	BLOCKS_PER_JOB = 4,
	SYNC_MARKER_SIZE = 5, /* deflateBound() does not count it */
};

#define BLOCK_SIZE (128 * KIB)

static struct error *deflate_block(void *context, struct piece *block)
{
	const struct gzip_sink *gzip = context;
	z_stream stream = { .next_in = (Bytef *)gzip->waiting.data + block->first,
			    .avail_in = (uInt)(block->end - block->first) };

	if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, -MAX_WBITS, MEMORY_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		return error_no_memory();

	uLong room = deflateBound(&stream, stream.avail_in) + 2 * SYNC_MARKER_SIZE;

	if (text_reserve(&block->text, room)) {
		stream.next_out = (Bytef *)block->text.data;
		stream.avail_out = (uInt)room;
		deflate(&stream, Z_SYNC_FLUSH); /* it cannot fail, with this much room */
		block->text.size = stream.total_out;
	}
	deflateEnd(&stream);
	return NULL;
}

static struct error *compress_waiting(struct gzip_sink *gzip)
{
	/* Deflate, with no flags and no time, made fast and on Unix. */
	static const uint8_t header[] = { 0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 4, 3 };
	struct text *waiting = &gzip->waiting;

	if (!gzip->size)
		TRY(gzip->destination->write(gzip->destination, header, sizeof(header)));
	TRY(pieces_write(gzip->pool,
			 (struct pieces){ waiting->size, BLOCK_SIZE, deflate_block, gzip },
			 gzip->destination));
	gzip->checksum = libdeflate_crc32(gzip->checksum, text_string(waiting), waiting->size);
	gzip->size += waiting->size;
	waiting->size = 0;
	return text_error(waiting);
}

static struct error *write_compressed(struct sink *sink, const void *data, size_t size)
{
	struct gzip_sink *gzip = container_of(sink, struct gzip_sink, sink);
	size_t full = pool_jobs(gzip->pool) * BLOCKS_PER_JOB * BLOCK_SIZE;

	for (size_t done = 0, step; done < size; done += step) {
		step = MIN(size - done, full - gzip->waiting.size);
		text_put(&gzip->waiting, (const char *)data + done, step);
		TRY(text_error(&gzip->waiting));
		if (gzip->waiting.size == full)
			TRY(compress_waiting(gzip));
	}
	return NULL;
}

struct gzip_sink gzip_sink_on(struct sink *destination)
{
	return (struct gzip_sink){ { write_compressed }, destination };
}

struct error *gzip_sink_finish(struct gzip_sink *gzip)
{
	static const uint8_t empty_last_block[] = { 3, 0 };
	struct text *end = &gzip->waiting;

	TRY(compress_waiting(gzip));
	text_put(end, empty_last_block, sizeof(empty_last_block));
	text_put_little_endian(end, gzip->checksum, sizeof(uint32_t));
	text_put_little_endian(end, gzip->size, sizeof(uint32_t));
	return text_flush(end, gzip->destination);
}

void gzip_sink_close(struct gzip_sink *gzip)
{
	text_free(&gzip->waiting);
	gzip->destination = NULL;
}
