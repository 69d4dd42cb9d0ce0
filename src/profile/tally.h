/*
 * Weights under 64-bit keys, kept in the slots of a hash table, so that counting a sample touches
 * one cache line. One thread at a time. A zeroed one is empty.
 */
#pragma once

#include "base/error.h"
#include "base/hash.h"
#include "profile/weight.h"

struct tally_slot {
	uint64_t first_sequence; /* the lowest that was counted */
	uint64_t key;
	struct weight weight; /* of no samples in an empty slot */
};

struct tally {
	struct tally_slot *slots;
	size_t capacity; /* zero or a power of two */
	size_t count;
	unsigned shift; /* from a hash to its slot */
};

/* By the hash's high bits, so that growing and merging go through memory in order. */
static inline size_t tally_home(const struct tally *tally, uint64_t key)
{
	return (size_t)(((key ^ key >> 29) * HASH_FACTOR) >> tally->shift);
}

MUST_CHECK struct error *tally_grow(struct tally *tally, size_t extra);

/* Makes room for `extra` more keys. */
MUST_CHECK static inline struct error *tally_reserve(struct tally *tally, size_t extra)
{
	return likely(tally->count + extra < tally->capacity / 4 * 3) ? NULL
								      : tally_grow(tally, extra);
}

/* These two need room. */
static ALWAYS_INLINE void tally_prefetch(const struct tally *tally, uint64_t key)
{
	prefetch(&tally->slots[tally_home(tally, key)]);
}

static ALWAYS_INLINE void tally_add(struct tally *tally, uint64_t key, struct weight weight,
				    uint64_t sequence)
{
	size_t next = tally_home(tally, key);
	struct tally_slot *slot = &tally->slots[next];

	while (unlikely(slot->key != key) && slot->weight.samples)
		slot = &tally->slots[++next & (tally->capacity - 1)];

	bool is_new = !slot->weight.samples;

	tally->count += is_new;
	slot->key = key;
	slot->first_sequence = is_new ? sequence : MIN(slot->first_sequence, sequence);
	weight_add(&slot->weight, weight);
}

#define tally_for_each(slot, tally)                                     \
	for (const struct tally_slot *slot = (tally)->slots;            \
	     slot && slot < (tally)->slots + (tally)->capacity; slot++) \
		if (slot->weight.samples)

/* Empties the parts into `sum`, which is empty. */
MUST_CHECK struct error *tally_sum(struct tally *parts, size_t count, struct tally *sum);

/* Puts the `count` used slots first, in the order of their sequences. It is no table afterwards. */
MUST_CHECK struct error *tally_sort(struct tally *tally);

void tally_free(struct tally *tally);
