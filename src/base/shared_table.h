/*
 * A hash table that any thread may read without a lock while one adds to it. Nothing is ever
 * removed, and a reader may miss an item that is being added. A zeroed one is empty.
 *
 * Keys are as in table.h, but an item may hold a whole range of them, within one grain.
 */
#pragma once

#include <stdatomic.h>

#include "base/error.h"
#include "base/hash.h"

struct key_range {
	uint64_t first;
	uint64_t reach; /* from the first to the last */
};

struct shared_slot {
	struct key_range keys;
	_Atomic(const void *) item;
};

struct shared_slots {
	struct shared_slots *outgrown; /* kept, since a reader may still be in them */
	size_t mask;
	struct shared_slot slot[];
};

struct shared_table {
	_Atomic(struct shared_slots *) slots;
	unsigned grain_bits; /* the keys of one grain differ only in this many low bits; below 64 */
	/* Writing the count must not take the line above from the readers' caches. */
	char padding[CACHE_LINE];
	size_t count;
};

/* A search in progress. */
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

/* The next item with the key, or NULL. */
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

/* As table_for_each_match(). */
#define shared_table_for_each_match(each, table, key)                     \
	for (struct shared_probe probe_ = shared_table_probe(table, key); \
	     ((each) = shared_probe_next(&probe_));)

/* For a table too large for the cache, some time before the key is looked up. False if empty. */
static ALWAYS_INLINE bool shared_table_prefetch(const struct shared_table *table, uint64_t key)
{
	struct shared_probe probe = shared_table_probe(table, key);

	if (probe.slots)
		prefetch(&probe.slots->slot[probe.next & probe.slots->mask]);
	return probe.slots;
}

/* The keys of the grain that holds `key`. */
static inline struct key_range shared_table_grain(const struct shared_table *table, uint64_t key)
{
	uint64_t reach = (UINT64_C(1) << table->grain_bits) - 1;

	return (struct key_range){ key & ~reach, reach };
}

/* One thread at a time. The item must be complete. */
MUST_CHECK struct error *shared_table_add_range(struct shared_table *table, struct key_range keys,
						const void *item);

MUST_CHECK static inline struct error *shared_table_add(struct shared_table *table, uint64_t key,
							const void *item)
{
	return shared_table_add_range(table, (struct key_range){ key }, item);
}

void shared_table_free(struct shared_table *table);
