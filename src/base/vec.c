#include "base/vec.h"

enum {
	VEC_FIRST_CAPACITY = 8
};

/* `items` points at a pointer of unknown type, which only memcpy() may read and write. */
struct error *vec_grow(void *items, size_t *capacity, size_t count, size_t extra, size_t item_size)
{
	size_t needed;
	void *memory;

	if (__builtin_add_overflow(count, extra, &needed))
		return error_no_memory();

	size_t grown = MAX(needed, MAX(*capacity * 2, (size_t)VEC_FIRST_CAPACITY));

	memcpy(&memory, items, sizeof(memory));
	memory = TRY_ALLOC(reallocarray(memory, grown, item_size));
	memcpy(items, &memory, sizeof(memory));
	*capacity = grown;
	return NULL;
}

struct error *vec_set_count(void *items, size_t *capacity, size_t *count, size_t new_count,
			    size_t item_size)
{
	if (new_count > *capacity)
		TRY(vec_grow(items, capacity, *count, new_count - *count, item_size));
	if (new_count > *count) {
		char *memory;

		memcpy(&memory, items, sizeof(memory));
		memset(memory + *count * item_size, 0, (new_count - *count) * item_size);
	}
	*count = new_count;
	return NULL;
}
