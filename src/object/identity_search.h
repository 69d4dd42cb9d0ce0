/*
 * Searches a table of things that have identities. A map without a generation matches any, so that
 * cannot be hashed: the first item of a hash is filed under it, and the others under ever finer
 * keys. Any number of generations are then found at once.
 */
#pragma once

#include "base/hash.h"
#include "base/table.h"
#include "object/identity.h"

struct identity_search {
	const struct table *table;
	uint64_t key; /* once the search has ended in vain: where to add the item */
	uint64_t details[2];
	size_t slot, details_used;
	bool is_taken; /* the key has an item */
};

/* `variant` is for a caller that tells equal identities apart; others pass 0. */
static inline struct identity_search identity_search(const struct table *table,
						     const struct identity *identity,
						     int32_t guest_pid, uint64_t variant)
{
	uint64_t key = hash_add(identity_hash(identity, guest_pid), identity->kind);

	return (struct identity_search){
		table, key, { identity->inode_generation, variant }, table_home(table, key)
	};
}

/* Returns the next item that may have the identity, or NULL. */
static inline void *identity_search_next(struct identity_search *search)
{
	for (;;) {
		void *item = table_probe(search->table, search->key, &search->slot);

		search->is_taken |= item != NULL;
		if (item || !search->is_taken ||
		    search->details_used == ARRAY_SIZE(search->details))
			return item;
		search->key = hash_add(search->key, search->details[search->details_used++]);
		search->slot = table_home(search->table, search->key);
		search->is_taken = false;
	}
}
