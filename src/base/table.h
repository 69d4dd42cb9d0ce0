/*
 * A hash table from 64-bit keys to non-NULL pointers that it does not own. A zeroed table is empty.
 *
 * A key is either the whole identity (a pid, an address), found with table_get(), or a hash of it,
 * in which case several items may share the key and table_for_each_match() offers each.
 */
#pragma once

#include "base/error.h"
#include "base/hash.h"

struct table_slot {
	uint64_t key;
	void *item;
};

struct table {
	struct table_slot *slots;
	size_t capacity; /* zero or a power of two */
	size_t count;
};

static inline size_t table_home(const struct table *table, uint64_t key)
{
	return hash_spread(key) & (table->capacity - 1);
}

/* Returns the next item with this key, probing from *slot onwards, or NULL. */
static inline void *table_probe(const struct table *table, uint64_t key, size_t *slot)
{
	if (!table->count)
		return NULL;
	for (;;) {
		const struct table_slot *probed = &table->slots[(*slot)++ & (table->capacity - 1)];

		if (!probed->item || probed->key == key)
			return probed->item;
	}
}

static inline void *table_get(const struct table *table, uint64_t key)
{
	size_t slot = table_home(table, key);

	return table_probe(table, key, &slot);
}

/*
 * Assigns each item with this key to the caller's pointer `each`. It is NULL after the loop unless
 * the loop was left early.
 */
#define table_for_each_match(each, table, key) \
	for (size_t slot_ = table_home(table, key); ((each) = table_probe(table, key, &slot_));)

/* Assigns every item to `each` in hash order, so sort before printing. `each` ends as NULL. */
#define table_for_each(each, table) for (size_t slot_ = 0; ((each) = table_next(table, &slot_));)

static inline size_t table_bytes(const struct table *table)
{
	return table->capacity * sizeof(*table->slots);
}

void *table_next(const struct table *table, size_t *slot);

/* Adds an item. Other items with the same key stay in the table. */
MUST_CHECK struct error *table_add(struct table *table, uint64_t key, const void *item);
/* Makes room for `extra` more items, so that adding them cannot fail. */
MUST_CHECK struct error *table_reserve(struct table *table, size_t extra);
void table_remove(struct table *table, uint64_t key, const void *item);
void table_free(struct table *table);
