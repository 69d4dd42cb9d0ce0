#include "base/table.h"

#include "base/pages.h"

enum {
	TABLE_FIRST_CAPACITY = 16
};

static void place(struct table *table, struct table_slot entry)
{
	size_t slot = table_home(table, entry.key);

	while (table->slots[slot].item)
		slot = (slot + 1) & (table->capacity - 1);
	table->slots[slot] = entry;
	table->count++;
}

struct error *table_reserve(struct table *table, size_t extra)
{
	if (extra > SIZE_MAX / 128)
		return error_no_memory();

	/* Linear probing stays short while a third of the slots are free. */
	size_t needed = (table->count + extra) / 2 * 3 + 2;

	if (likely(needed <= table->capacity))
		return NULL;

	struct table grown = { .capacity = TABLE_FIRST_CAPACITY };

	while (grown.capacity < needed)
		grown.capacity *= 2;
	grown.slots = TRY_ALLOC(calloc_resident(grown.capacity, sizeof(*grown.slots)));
	for (size_t slot = 0; slot < table->capacity; slot++)
		if (table->slots[slot].item)
			place(&grown, table->slots[slot]);
	free(table->slots);
	*table = grown;
	return NULL;
}

struct error *table_add(struct table *table, uint64_t key, const void *item)
{
	TRY(table_reserve(table, 1));
	place(table, (struct table_slot){ key, (void *)item });
	return NULL;
}

void table_remove(struct table *table, uint64_t key, const void *item)
{
	if (!table->count)
		return;

	size_t mask = table->capacity - 1, hole = table_home(table, key);

	for (; table->slots[hole].item != item || table->slots[hole].key != key;
	     hole = (hole + 1) & mask)
		if (!table->slots[hole].item)
			return;

	/* Pull back each later entry whose probe path crosses the hole. */
	for (size_t slot = (hole + 1) & mask; table->slots[slot].item; slot = (slot + 1) & mask) {
		size_t home = table_home(table, table->slots[slot].key);

		if (((slot - home) & mask) >= ((slot - hole) & mask)) {
			table->slots[hole] = table->slots[slot];
			hole = slot;
		}
	}
	table->slots[hole].item = NULL;
	table->count--;
}

void *table_next(const struct table *table, size_t *slot)
{
	while (*slot < table->capacity) {
		void *item = table->slots[(*slot)++].item;

		if (item)
			return item;
	}
	return NULL;
}

void table_free(struct table *table)
{
	free(table->slots);
	*table = (struct table){ 0 };
}
