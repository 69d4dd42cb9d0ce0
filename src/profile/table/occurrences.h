/*
 * Where an entry occurs in a profile's stacks, in the order of the rows. With --children nearly
 * every frame of every stack is an occurrence, so each is packed into two or three bytes.
 */
#pragma once

#include "base/arena.h"
#include "base/text.h"

/* One call chain of an entry: the stack of a row, less its first `skipped` frames. */
struct chain_occurrence {
	uint32_t row, skipped;
};

/* `bytes` holds pairs of varints: the distance from the row before, or from 0, and `skipped`. */
struct occurrence_chunk {
	struct occurrence_chunk *next;
	uint32_t last_row;
	uint16_t size, capacity;
	uint8_t bytes[];
};

/* A zeroed list is empty. */
struct chain_occurrences {
	struct occurrence_chunk *first, *last;
	uint32_t count;
	uint32_t longest; /* chain, in frames */
};

enum {
	LARGEST_OCCURRENCE = 10 /* in bytes */
};

/* The slow path of occurrences_add(). */
MUST_CHECK struct error *occurrences_grow(struct chain_occurrences *list, struct arena *arena);

MUST_CHECK static inline struct error *occurrences_add(struct chain_occurrences *list,
						       struct arena *arena,
						       struct chain_occurrence added,
						       uint32_t length)
{
	if (unlikely(!list->last || list->last->capacity - list->last->size < LARGEST_OCCURRENCE))
		TRY(occurrences_grow(list, arena));

	struct occurrence_chunk *chunk = list->last;
	uint8_t *end = spell_uleb128(chunk->bytes + chunk->size, added.row - chunk->last_row);

	chunk->size = (uint16_t)(spell_uleb128(end, added.skipped) - chunk->bytes);
	chunk->last_row = added.row;
	list->count++;
	list->longest = MAX(list->longest, length);
	return NULL;
}

/* Appends a list of later rows, whose chunks it takes over. */
void occurrences_join(struct chain_occurrences *list, const struct chain_occurrences *later);

/* Returns the occurrences as an array, which the caller frees, or NULL when memory runs out. */
struct chain_occurrence *occurrences_unpack(const struct chain_occurrences *list);
