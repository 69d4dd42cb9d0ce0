/*
 * A block is a reference-counted range of records, which stays alive while any of them waits to be
 * sorted. It is either a window on a byte_source that is in memory, or a buffer for records that
 * had to be read, decompressed or byte-swapped. Only the reader's thread may count references.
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

/* A new block has one reference. Both constructors return NULL when memory runs out. */
struct record_block *record_block_new_window(const struct byte_source *input,
					     struct file_section window);
struct record_block *record_block_new_buffer(size_t capacity, size_t *buffered);

static inline struct record_block *record_block_retain(struct record_block *block)
{
	block->references++;
	return block;
}

/* Whether the block's records stay valid after it is released, as those of a window do. */
static inline bool record_block_is_stable(const struct record_block *block)
{
	return block->input;
}

/* Drops a reference, and frees the block with the last one. `block` may be NULL. */
void record_block_release(struct record_block *block);
