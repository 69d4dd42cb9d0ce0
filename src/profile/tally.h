/*
 * Weights under 64-bit keys, kept in the slots of a hash table. One thread at a time.
 *
 * Additions wait, and go in by the thousand. The table's pages then stay in the TLB while they are
 * used, and keep out of it the rest of the time. A zeroed tally is empty.
 */
#pragma once

#include "base/vec.h"
#include "profile/weight.h"

struct tally_slot {
	uint64_t first_sequence; /* the lowest that was counted */
	uint64_t key;
	struct weight weight; /* of no samples in an empty slot */
};

struct addition {
	uint64_t key, period, sequence;
};

struct tally {
	struct tally_slot *slots;
	size_t capacity; /* zero or a power of two */
	size_t count;
	VEC(struct addition) waiting;
};

/* Puts the waiting additions in their slots. All that follows needs that done. */
MUST_CHECK struct error *tally_settle(struct tally *tally);

#define tally_for_each(slot, tally)                                     \
	for (const struct tally_slot *slot = (tally)->slots;            \
	     slot && slot < (tally)->slots + (tally)->capacity; slot++) \
		if (slot->weight.samples)

/* Leaves `other` empty. */
MUST_CHECK struct error *tally_absorb(struct tally *tally, struct tally *other);
/* Puts the `count` used slots first, in the order of their sequences. It is no table afterwards. */
MUST_CHECK struct error *tally_sort(struct tally *tally);

void tally_free(struct tally *tally);

/* The rarer half of tally_add(). */
MUST_CHECK struct error *tally_make_room(struct tally *tally);

/* Counts one sample. */
MUST_CHECK static inline struct error *tally_add(struct tally *tally, uint64_t key, uint64_t period,
						 uint64_t sequence)
{
	if (unlikely(tally->waiting.count == tally->waiting.capacity))
		TRY(tally_make_room(tally));
	tally->waiting.items[tally->waiting.count++] = (struct addition){ key, period, sequence };
	return NULL;
}
