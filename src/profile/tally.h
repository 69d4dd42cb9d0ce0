/*
 * Weights under 64-bit keys. One thread at a time. A zeroed tally is empty.
 *
 * The entries lie side by side and are found through a small index, since a sparse table of them
 * would cost more in fresh pages than in look-ups. Additions wait, and go in by the thousand: the
 * tally's pages then stay in the TLB while they are used, and keep out of it the rest of the time.
 */
#pragma once

#include "base/vec.h"
#include "profile/weight.h"

struct tally_entry {
	uint64_t first_sequence; /* the lowest that was counted */
	uint64_t key;
	struct weight weight;
};

struct addition {
	uint64_t key, period, sequence;
};

struct tally {
	VEC(struct tally_entry) entries;
	uint32_t *index; /* a hash table of entries' numbers, from 1 */
	unsigned index_bits;
	VEC(struct addition) waiting;
};

/* Puts the waiting additions in the entries. The next two need that done. */
MUST_CHECK struct error *tally_settle(struct tally *tally);
/* Leaves `other` empty. */
MUST_CHECK struct error *tally_absorb(struct tally *tally, struct tally *other);
/* By `first_sequence`. Nothing can be added afterwards. */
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
