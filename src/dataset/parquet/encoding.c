#include "dataset/parquet/encoding.h"

#include "dataset/parquet/thrift.h"

enum {
	PACKED_GROUP = 8, /* a bit-packed run holds whole groups of this many values */
	DELTA_BLOCK = 128,
	MINIBLOCKS = 4,
	MINIBLOCK = DELTA_BLOCK / MINIBLOCKS,
};

static size_t bytes_for(uint64_t highest)
{
	return highest ? sizeof(highest) - (size_t)__builtin_clzll(highest) / 8 : 0;
}

static void put_packed(struct text *page, const uint64_t *values, size_t count, size_t width)
{
	for (size_t i = 0; i < count; i++)
		text_put_little_endian(page, values[i], width);
}

static void put_repeated_run(struct text *page, size_t count, bool value)
{
	text_put_uleb128(page, count << 1);
	text_put_char(page, (char)value);
}

static void begin_packed_run(struct text *page, size_t count)
{
	text_put_uleb128(page, align_up(count, PACKED_GROUP) / PACKED_GROUP << 1 | 1);
}

void parquet_encode_bits(struct text *page, const struct parquet_bitmap *bitmap)
{
	text_put(page, bitmap->bytes.data, bitmap->bytes.size);
	if (bitmap->count % 8)
		text_put_char(page, (char)bitmap->rest);
	page->failed |= bitmap->bytes.failed;
}

void parquet_encode_levels(struct text *page, const struct parquet_bitmap *levels)
{
	AUTO(text_free) struct text run = { 0 };

	if (levels->ones == 0 || levels->ones == levels->count) {
		put_repeated_run(&run, levels->count, levels->ones);
	} else {
		begin_packed_run(&run, levels->count);
		parquet_encode_bits(&run, levels);
	}
	text_put_little_endian(page, run.size, sizeof(uint32_t));
	text_put(page, run.data, run.size);
	page->failed |= run.failed;
}

void parquet_encode_indexes(struct text *page, const uint64_t *indexes, size_t count,
			    uint64_t highest)
{
	size_t width = bytes_for(highest) ?: 1;

	text_put_char(page, (char)(8 * width));
	if (!highest) {
		put_repeated_run(page, count, 0);
		return;
	}
	begin_packed_run(page, count);
	put_packed(page, indexes, count, width);
	text_repeat(page, 0, (align_up(count, PACKED_GROUP) - count) * width);
}

/* Encodes the steps from values[0] to values[count]. They wrap around, as the reader's sums do. */
static void put_delta_block(struct text *page, const uint64_t *values, size_t count)
{
	uint64_t excess[DELTA_BLOCK] = { 0 }, highest[MINIBLOCKS] = { 0 };
	int64_t least = INT64_MAX;

	for (size_t i = 0; i < count; i++)
		least = MIN(least, (int64_t)(values[i + 1] - values[i]));
	for (size_t i = 0; i < count; i++) {
		excess[i] = values[i + 1] - values[i] - (uint64_t)least;
		highest[i / MINIBLOCK] |= excess[i];
	}
	text_put_zigzag(page, least);
	for (size_t i = 0; i < MINIBLOCKS; i++)
		text_put_char(page, (char)(8 * bytes_for(highest[i])));
	for (size_t i = 0; i < MINIBLOCKS; i++)
		put_packed(page, &excess[i * MINIBLOCK], MINIBLOCK, bytes_for(highest[i]));
}

void parquet_encode_deltas(struct text *page, const uint64_t *values, size_t count)
{
	text_put_uleb128(page, DELTA_BLOCK);
	text_put_uleb128(page, MINIBLOCKS);
	text_put_uleb128(page, count);
	text_put_zigzag(page, (int64_t)values[0]);
	for (size_t done = 1; done < count; done += DELTA_BLOCK)
		put_delta_block(page, &values[done - 1], MIN(count - done, DELTA_BLOCK));
}
