/*
 * Parquet's encodings of values, as Encodings.md of apache/parquet-format specifies them.
 *
 * Where the format lets a writer choose a width in bits, it is a whole number of bytes here. Every
 * page is compressed afterwards, and zstd finds repeats and skewed values only in aligned bytes.
 */
#pragma once

#include "base/text.h"

/* A zeroed bitmap is empty. */
struct parquet_bitmap {
	struct text bytes; /* the whole ones so far, least significant bit first */
	uint8_t rest;
	size_t count, ones;
};

static inline void parquet_bitmap_add(struct parquet_bitmap *bitmap, bool bit)
{
	bitmap->rest |= (uint8_t)(bit << bitmap->count % 8);
	bitmap->ones += bit;
	if (++bitmap->count % 8)
		return;
	text_put_char(&bitmap->bytes, (char)bitmap->rest);
	bitmap->rest = 0;
}

/* PLAIN, for booleans. */
void parquet_encode_bits(struct text *page, const struct parquet_bitmap *bitmap);
/* RLE with its length in front, for repetition or definition levels of at most 1. */
void parquet_encode_levels(struct text *page, const struct parquet_bitmap *levels);
/* RLE_DICTIONARY. There is at least one index, and none is above `highest`. */
void parquet_encode_indexes(struct text *page, const uint64_t *indexes, size_t count,
			    uint64_t highest);
/* DELTA_BINARY_PACKED. There is at least one value. */
void parquet_encode_deltas(struct text *page, const uint64_t *values, size_t count);
