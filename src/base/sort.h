/* Sorts and searches arrays of structs that begin with a 64-bit key, such as an address. */
#pragma once

#include "base/cursor.h"
#include "base/vec.h"

/* A stable sort in linear time. `item_size` must be a multiple of 8. */
MUST_CHECK struct error *sort_by_key(void *items, size_t count, size_t item_size);
/* Works like sort_by_key(), but allocates nothing. `spare` has room for `count` items. */
void sort_by_key_with(void *items, size_t count, size_t item_size, void *spare);

/*
 * Returns how many of the sorted items have a key of at most `key`. If the items are address
 * ranges, the last one counted is the one that may contain `key`.
 */
static inline size_t count_keys_up_to(const void *items, size_t count, size_t item_size,
				      uint64_t key)
{
	size_t low = 0, words = item_size / sizeof(key);

	while (count > 1) {
		size_t half = count / 2;

		/* Prefetch the middle of both halves, since either may be searched next. */
		prefetch((const uint8_t *)items + (low + half / 2) * item_size);
		prefetch((const uint8_t *)items + (low + half + half / 2) * item_size);
		low += load_u64(items, (low + half) * words) <= key ? half : 0;
		count -= half;
	}
	return low + (count && load_u64(items, low * words) <= key);
}

/*
 * An index for a sorted array that does not fit the CPU's cache. It holds the key of every
 * KEY_GUIDE_STEP-th item, so that a search touches only a few adjacent items of the array. A zeroed
 * guide is valid for an empty array.
 */
struct key_guide {
	VEC(uint64_t) keys;
};

#define KEY_GUIDE_STEP ((size_t)16)

MUST_CHECK struct error *key_guide_build(struct key_guide *guide, const void *items, size_t count,
					 size_t item_size);

static inline void key_guide_free(struct key_guide *guide)
{
	vec_free(&guide->keys);
}

/* Works like count_keys_up_to(). `items` must be the array that the guide was built from. */
static inline size_t key_guide_count_up_to(const struct key_guide *guide, const void *items,
					   size_t count, size_t item_size, uint64_t key)
{
	size_t steps = count_keys_up_to(guide->keys.items, guide->keys.count, sizeof(key), key);

	if (!steps)
		return 0;

	size_t first = (steps - 1) * KEY_GUIDE_STEP, end = MIN(first + KEY_GUIDE_STEP, count);
	size_t total = first, words = item_size / sizeof(key);

	/* Unlike the steps of a search, these loads do not wait for each other. */
	for (size_t i = first; i < end; i++)
		total += load_u64(items, i * words) <= key;
	return total;
}
