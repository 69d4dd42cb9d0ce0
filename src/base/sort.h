/* Sorting and searching arrays of structs that begin with a 64-bit key, such as an address. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"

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
