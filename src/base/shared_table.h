/*
 * A table like that of table.h, which any thread may read without a lock while one adds to it.
 * Nothing is ever removed. A reader may miss an item that is being added. A zeroed one is empty.
 */
#pragma once

#include <stdatomic.h>

#include "base/error.h"

struct shared_slot {
	uint64_t hash;
	_Atomic(const void *) item;
};

struct shared_slots {
	struct shared_slots *outgrown; /* kept, since a reader may still be in them */
	size_t mask;
	_Alignas(16) struct shared_slot slot[];
};

struct shared_table {
	_Atomic(struct shared_slots *) slots;
	/* Writing this must not take the line above from the readers' caches. */
	char padding[CACHE_LINE];
	size_t count;
};

/* A search, which begins with one memory access that the caller may want to wait for. */
struct shared_probe {
	const struct shared_slots *slots;
	uint64_t hash;
	size_t next;
};

static inline struct shared_probe shared_table_probe(const struct shared_table *table,
						     uint64_t hash)
{
	struct shared_probe probe = { atomic_load_explicit(&table->slots, memory_order_acquire),
				      hash, (size_t)(hash >> 32) };

	if (likely(probe.slots))
		prefetch(&probe.slots->slot[probe.next & probe.slots->mask]);
	return probe;
}

/* The next item with the hash, or NULL. */
static inline const void *shared_probe_next(struct shared_probe *probe)
{
	while (likely(probe->slots)) {
		const struct shared_slot *slot =
			&probe->slots->slot[probe->next++ & probe->slots->mask];
		const void *item = atomic_load_explicit(&slot->item, memory_order_acquire);

		if (!item || slot->hash == probe->hash)
			return item;
	}
	return NULL;
}

/* One thread at a time. The item must be complete. */
MUST_CHECK struct error *shared_table_add(struct shared_table *table, uint64_t hash,
					  const void *item);
void shared_table_free(struct shared_table *table);
