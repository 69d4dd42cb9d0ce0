/*
 * A stretch of records that lives while any of them waits for its turn. It is either a window on
 * a input that is in memory, or a buffer for what had to be read, decompressed or byte-swapped.
 */
#pragma once

#include "recording/read/byte_source.h"

#define WINDOW_SIZE (2 * MIB)

struct record_block {
	size_t references;

	const struct byte_source *input; /* NULL for a buffer */
	struct file_section window;

	size_t *buffered; /* the sum of the capacities of all buffers */
	size_t capacity;
	uint8_t buffer[];
};

/* These start with one reference, and are NULL when memory runs out. */
struct record_block *record_block_new_window(const struct byte_source *input,
					     struct file_section window);
struct record_block *record_block_new_buffer(size_t capacity, size_t *buffered);

static inline struct record_block *record_block_retain(struct record_block *block)
{
	block->references++;
	return block;
}

/* Whether its records stay where they are even after it is released. */
static inline bool record_block_is_stable(const struct record_block *block)
{
	return block->input;
}

/* NULL is allowed. */
void record_block_release(struct record_block *block);
