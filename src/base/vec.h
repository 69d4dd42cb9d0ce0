/* Growable arrays of any type. A zeroed VEC is empty. Growing may move the items. */
#pragma once

#include "base/error.h"

#define VEC(type)                \
	struct {                 \
		type *items;     \
		size_t count;    \
		size_t capacity; \
	}

#define vec_item_size(vec) sizeof(typeof(*(vec)->items))

/* Makes room for `extra` more items. Yields an error or NULL, as do vec_push() and vec_resize(). */
#define vec_reserve(vec, extra)                                                     \
	(likely((extra) <= (vec)->capacity - (vec)->count)                          \
		 ? NULL                                                             \
		 : vec_grow(&(vec)->items, &(vec)->capacity, (vec)->count, (extra), \
			    vec_item_size(vec)))

/* Appends an item. The macro is variadic so that the item can be a compound literal. */
#define vec_push(vec, ...)                                            \
	({                                                            \
		struct error *growth_ = vec_reserve(vec, 1);          \
		if (likely(!growth_))                                 \
			(vec)->items[(vec)->count++] = (__VA_ARGS__); \
		growth_;                                              \
	})

/* Sets the count. New items are zeroed. */
#define vec_resize(vec, new_count) \
	vec_set_count(&(vec)->items, &(vec)->capacity, &(vec)->count, new_count, vec_item_size(vec))

#define vec_bytes(vec) ((vec)->capacity * vec_item_size(vec))

#define vec_last(vec) (&(vec)->items[(vec)->count - 1])

#define vec_sort(vec, compare)                                                             \
	((vec)->count > 1 ? qsort((vec)->items, (vec)->count, vec_item_size(vec), compare) \
			  : (void)0)

/* Declares `item` as a pointer to each item in turn. */
#define vec_for_each(item, vec)                          \
	for (typeof(*(vec)->items) *item = (vec)->items; \
	     item && item < (vec)->items + (vec)->count; item++)

MUST_CHECK struct error *vec_grow(void *items, size_t *capacity, size_t count, size_t extra,
				  size_t item_size);
MUST_CHECK struct error *vec_set_count(void *items, size_t *capacity, size_t *count,
				       size_t new_count, size_t item_size);

/* Frees the items of any VEC and leaves it empty. It can be named in AUTO(). */
static inline void vec_free(void *vec)
{
	VEC(void) any;

	memcpy(&any, vec, sizeof(any));
	free(any.items);
	memset(vec, 0, sizeof(any));
}
