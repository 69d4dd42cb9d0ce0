/*
 * A hash table that any thread may read without a lock while one thread adds to it. Writers must
 * exclude each other with a lock of their own. Nothing is ever removed, and a reader may miss an
 * item that is being added. A zeroed table is empty.
 *
 * Keys are as in table.h, except that one item may cover a range of keys. A range must lie within
 * one grain: an aligned block of 2^grain_bits keys, which all hash to the same slot.
 */
#pragma once

#include <stdatomic.h>

#include "base/error.h"
#include "base/hash.h"

struct key_range {
	uint64_t first;
	uint64_t reach; /* the last key minus the first */
};

struct shared_slot {
	struct key_range keys;
	_Atomic(const void *) item;
};

struct shared_slots {
	struct shared_slots *outgrown; /* the previous array, which a reader may still be using */
	size_t mask;
	struct shared_slot slot[];
};

struct shared_table {
	_Atomic(struct shared_slots *) slots;
	unsigned grain_bits; /* less than 64; set it before the first item is added */
	/* The padding keeps the writer's members out of the cache line that readers use. */
	char padding[CACHE_LINE];
	size_t count;
	atomic_bool is_adding; /* lets an assertion catch a second writer */
};

/* The state of a lookup, which yields each item that covers the key in turn. */
struct shared_probe {
	const struct shared_slots *slots;
	uint64_t key;
	size_t next;
};

static inline struct shared_probe shared_table_probe(const struct shared_table *table, uint64_t key)
{
	return (struct shared_probe){ atomic_load_explicit(&table->slots, memory_order_acquire),
				      key, hash_spread(key >> table->grain_bits) };
}

/* Returns the next item that covers the probe's key, or NULL. */
static inline const void *shared_probe_next(struct shared_probe *probe)
{
	while (likely(probe->slots)) {
		const struct shared_slot *slot =
			&probe->slots->slot[probe->next++ & probe->slots->mask];
		const void *item = atomic_load_explicit(&slot->item, memory_order_acquire);

		if (unlikely(!item) || likely(probe->key - slot->keys.first <= slot->keys.reach))
			return item;
	}
	return NULL;
}

static inline const void *shared_table_get(const struct shared_table *table, uint64_t key)
{
	struct shared_probe probe = shared_table_probe(table, key);

	return shared_probe_next(&probe);
}

/* Assigns each item that covers `key` to `each`, as table_for_each_match() does. */
#define shared_table_for_each_match(each, table, key)                     \
	for (struct shared_probe probe_ = shared_table_probe(table, key); \
	     ((each) = shared_probe_next(&probe_));)

/* Prefetches the slot of a key that is looked up soon. Returns false if the table is empty. */
static ALWAYS_INLINE bool shared_table_prefetch(const struct shared_table *table, uint64_t key)
{
	struct shared_probe probe = shared_table_probe(table, key);

	if (probe.slots)
		prefetch(&probe.slots->slot[probe.next & probe.slots->mask]);
	return probe.slots;
}

/* Returns the range of keys of the grain that holds `key`. */
static inline struct key_range shared_table_grain(const struct shared_table *table, uint64_t key)
{
	uint64_t reach = (UINT64_C(1) << table->grain_bits) - 1;

	return (struct key_range){ key & ~reach, reach };
}

/* Publishes an item, which must be fully initialised. Only one thread may add at a time. */
MUST_CHECK struct error *shared_table_add_range(struct shared_table *table, struct key_range keys,
						const void *item);

MUST_CHECK static inline struct error *shared_table_add(struct shared_table *table, uint64_t key,
							const void *item)
{
	return shared_table_add_range(table, (struct key_range){ key }, item);
}

void shared_table_free(struct shared_table *table);
