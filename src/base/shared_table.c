#include "base/shared_table.h"

#include <assert.h>

#include "base/pages.h"

enum {
	/* Each BPF program has tables of its own, and most of those only ever get one item. */
	SHARED_TABLE_FIRST_CAPACITY = 4,
	/* Growing stalls every writer, so a table smaller than this grows in larger steps. */
	SMALL_CAPACITY = 16384,
};

static void place(const struct shared_table *table, struct shared_slots *slots,
		  struct key_range keys, const void *item)
{
	size_t next = hash_spread(keys.first >> table->grain_bits);

	while (atomic_load_explicit(&slots->slot[next & slots->mask].item, memory_order_relaxed))
		next++;
	slots->slot[next & slots->mask].keys = keys;
	atomic_store_explicit(&slots->slot[next & slots->mask].item, item, memory_order_release);
}

static struct error *grow(struct shared_table *table)
{
	struct shared_slots *old = table->slots;
	size_t capacity = old ? (old->mask + 1) * (old->mask + 1 < SMALL_CAPACITY ? 4 : 2)
			      : SHARED_TABLE_FIRST_CAPACITY;
	struct shared_slots *grown =
		TRY_ALLOC(calloc_resident(1, sizeof(*grown) + capacity * sizeof(*grown->slot)));

	grown->outgrown = old;
	grown->mask = capacity - 1;
	for (size_t i = 0; old && i <= old->mask; i++)
		if (old->slot[i].item)
			place(table, grown, old->slot[i].keys, old->slot[i].item);
	atomic_store_explicit(&table->slots, grown, memory_order_release);
	return NULL;
}

static struct error *add(struct shared_table *table, struct key_range keys, const void *item)
{
	if (!table->slots || table->count >= table->slots->mask / 2)
		TRY(grow(table));
	place(table, table->slots, keys, item);
	table->count++;
	return NULL;
}

struct error *shared_table_add_range(struct shared_table *table, struct key_range keys,
				     const void *item)
{
	assert(!atomic_load_explicit(&table->is_adding, memory_order_relaxed));
	atomic_store_explicit(&table->is_adding, true, memory_order_relaxed);

	struct error *error = add(table, keys, item);

	atomic_store_explicit(&table->is_adding, false, memory_order_relaxed);
	return error;
}

void shared_table_free(struct shared_table *table)
{
	for (struct shared_slots *slots = table->slots, *older; slots; slots = older) {
		older = slots->outgrown;
		free(slots);
	}
	table->slots = NULL;
	table->count = 0;
}
