#include "profile/table/occurrences.h"

enum {
	FIRST_CHUNK = 16,
	LARGEST_CHUNK = 1024,
};

struct error *occurrences_grow(struct chain_occurrences *list, struct arena *arena)
{
	size_t capacity = list->last ? MIN(2 * (size_t)list->last->capacity, (size_t)LARGEST_CHUNK)
				     : FIRST_CHUNK;
	struct occurrence_chunk *chunk = TRY_ALLOC(arena_alloc(arena, sizeof(*chunk) + capacity));

	chunk->capacity = (uint16_t)capacity;
	occurrences_join(list, &(struct chain_occurrences){ chunk, chunk });
	return NULL;
}

void occurrences_join(struct chain_occurrences *list, const struct chain_occurrences *later)
{
	if (!later->first)
		return;
	*(list->last ? &list->last->next : &list->first) = later->first;
	list->last = later->last;
	list->count += later->count;
	list->longest = MAX(list->longest, later->longest);
}

static inline uint32_t take_number(const uint8_t **next)
{
	uint32_t number = 0, byte;

	for (unsigned shift = 0;; shift += 7) {
		byte = *(*next)++;
		number |= (byte & 0x7f) << shift;
		if (byte < 0x80)
			return number;
	}
}

struct chain_occurrence *occurrences_unpack(const struct chain_occurrences *list)
{
	struct chain_occurrence *array = reallocarray(NULL, list->count + 1UL, sizeof(*array));
	struct chain_occurrence *each = array;

	for (const struct occurrence_chunk *chunk = list->first; array && chunk;
	     chunk = chunk->next) {
		const uint8_t *next = chunk->bytes, *end = next + chunk->size;

		prefetch(chunk->next);
		for (uint32_t row = 0; next < end; each++) {
			each->row = row += take_number(&next);
			each->skipped = take_number(&next);
		}
	}
	return array;
}
