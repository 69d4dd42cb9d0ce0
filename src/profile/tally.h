/*
 * A tally adds up weights under 64-bit keys. Only one thread may use it at a time, and a zeroed
 * tally is empty.
 *
 * The entries lie side by side and are found through a small index, since a sparse table of them
 * would cost more in fresh pages than in look-ups. Samples are buffered and counted by the
 * thousand, so the tally's pages stay in the TLB while they are used, and out of it otherwise.
 */
#pragma once

#include "base/pool.h"
#include "base/vec.h"
#include "profile/weight.h"

struct tally_entry {
	uint64_t first_sequence; /* the lowest sequence number among its samples */
	uint64_t key;
	struct weight weight;
};

struct tally_sample {
	uint64_t key, period, sequence;
};

struct tally {
	VEC(struct tally_entry) entries;
	uint32_t *index; /* a hash table of positions in `entries`, counted from 1 */
	unsigned index_bits;
	VEC(struct tally_sample) waiting;
};

/* Counts the buffered samples. Call it before reading, absorbing or sorting a tally. */
MUST_CHECK struct error *tally_settle(struct tally *tally);
/* Adds all of `other` to `tally`, and leaves `other` empty. */
MUST_CHECK struct error *tally_absorb(struct tally *tally, struct tally *other);
/* Sorts the entries by `first_sequence`. Nothing can be added afterwards. */
MUST_CHECK struct error *tally_sort(struct tally *tally, struct pool *pool);
/* Makes a sorted tally fit for tally_position_of(). */
void tally_index_again(struct tally *tally);
/* Returns the place in `entries` of a key that has been counted. Threads may ask at once. */
size_t tally_position_of(const struct tally *tally, uint64_t key);

void tally_free(struct tally *tally);

/* The slow path of tally_add(): it empties the buffer of samples, and may enlarge it. */
MUST_CHECK struct error *tally_make_room(struct tally *tally);

/* Counts one sample. */
MUST_CHECK static inline struct error *tally_add(struct tally *tally, uint64_t key, uint64_t period,
						 uint64_t sequence)
{
	if (unlikely(tally->waiting.count == tally->waiting.capacity))
		TRY(tally_make_room(tally));
	tally->waiting.items[tally->waiting.count++] =
		(struct tally_sample){ key, period, sequence };
	return NULL;
}
