/* Sorting and searching arrays of structs that begin with a 64-bit key, such as an address. */
#pragma once

#include "base/cursor.h"
#include "base/vec.h"

/* Stable, and linear in `count`. `item_size` is a multiple of 8. */
MUST_CHECK struct error *sort_by_key(void *items, size_t count, size_t item_size);

/* How many of the sorted items have a key of at most `key`: the last of them may contain it. */
static inline size_t count_keys_up_to(const void *items, size_t count, size_t item_size,
				      uint64_t key)
{
	size_t low = 0, words = item_size / sizeof(key);

	while (count > 1) {
		size_t half = count / 2;

		/* Either half may be next. */
		prefetch((const uint8_t *)items + (low + half / 2) * item_size);
		prefetch((const uint8_t *)items + (low + half + half / 2) * item_size);
		low += load_u64(items, (low + half) * words) <= key ? half : 0;
		count -= half;
	}
	return low + (count && load_u64(items, low * words) <= key);
}

/*
 * For a sorted array that is too large for the cache: every few items' key. A search of these
 * leaves only a few neighbouring items to be fetched. A zeroed one suits an empty array.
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

/* As count_keys_up_to(), for the items that the guide was built from. */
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
