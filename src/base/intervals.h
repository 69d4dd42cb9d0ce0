/* Finds which of many ranges of addresses, which may overlap, touch a given range. */
#pragma once

#include "base/sort.h"

struct interval {
	uint64_t first, last;
	void *item;
	uint64_t reach; /* the highest `last` of this interval and those before it */
};

/* A zeroed struct is empty. */
struct intervals {
	VEC(struct interval) list;
};

/* An empty range counts as its first address, and none goes past the top of memory. */
MUST_CHECK static inline struct error *intervals_add(struct intervals *intervals, uint64_t first,
						     uint64_t size, void *item)
{
	uint64_t last = first + MIN(size - (size > 0), ~first);

	return vec_push(&intervals->list, (struct interval){ first, last, item });
}

/* Call it after adding, and before searching. */
MUST_CHECK static inline struct error *intervals_finish(struct intervals *intervals)
{
	uint64_t reach = 0;

	TRY(sort_by_key(intervals->list.items, intervals->list.count, sizeof(struct interval)));
	vec_for_each(each, &intervals->list)
		each->reach = reach = MAX(reach, each->last);
	return NULL;
}

/* Returns the next interval below `previous` (NULL at first) that touches the range, or NULL. */
static inline const struct interval *intervals_next(const struct intervals *intervals,
						    uint64_t first, uint64_t last,
						    const struct interval *previous)
{
	const struct interval *items = intervals->list.items;
	size_t count =
		previous ? (size_t)(previous - items)
			 : count_keys_up_to(items, intervals->list.count, sizeof(*items), last);

	while (count && items[count - 1].reach >= first)
		if (items[--count].last >= first)
			return &items[count];
	return NULL;
}
