/* Sorts that use a pool, which may be NULL. They are stable, so no result depends on its size. */
#pragma once

#include "base/pool.h"
#include "base/sort.h"

/* Works like sort_by_key(). */
MUST_CHECK struct error *parallel_sort_by_key(struct pool *pool, void *items, size_t count,
					      size_t item_size);

/*
 * Comparing scattered items pair by pair is slow for the cache. So each is read as a string of
 * 64-bit words: the items are sorted by their first word, and those that tie by their next.
 */
struct worded_item {
	uint64_t word;
	const void *item;
};

/* The implementer embeds this struct. A position is its own to define, and the first is 0. */
struct word_reader {
	/* Sets each item's `word`. Threads call it at once. */
	void (*read)(const struct word_reader *reader, uint64_t position, struct worded_item *items,
		     size_t count);
	/* Moves on, for items that have `word` at the position. Returns false if they end there. */
	bool (*advance)(const struct word_reader *reader, uint64_t *position, uint64_t word);
};

/* Afterwards an item's `word` is 1 if it ties with the item before it, and otherwise 0. */
MUST_CHECK struct error *parallel_sort_by_words(struct pool *pool, const struct word_reader *reader,
						struct worded_item *items, size_t count);
