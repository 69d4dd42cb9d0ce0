/*
 * A stretch of records that lives while any of them waits for its turn. It is either a window on
 * a medium that is in memory, or a buffer for what had to be read, decompressed or byte-swapped.
 */
#pragma once

#include "recording/read/medium.h"

#define WINDOW_SIZE (2 * MIB)

struct block {
	size_t references;

	const struct medium *medium; /* NULL for a buffer */
	struct section window;

	size_t *buffered; /* the sum of the capacities of all buffers */
	size_t capacity;
	uint8_t buffer[];
};

/* These start with one reference, and are NULL when memory runs out. */
struct block *block_new_window(const struct medium *medium, struct section window);
struct block *block_new_buffer(size_t capacity, size_t *buffered);

static inline struct block *block_retain(struct block *block)
{
	block->references++;
	return block;
}

/* Whether its records stay where they are even after it is released. */
static inline bool block_is_stable(const struct block *block)
{
	return block->medium;
}

/* NULL is allowed. */
void block_release(struct block *block);
