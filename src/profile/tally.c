#include "profile/tally.h"

#include "base/pages.h"
#include "base/sort.h"

enum {
	FIRST_CAPACITY = 256,
	/* A table this small costs less to have than to outgrow. */
	SMALL_CAPACITY = 16384,
};

static void add_all(struct tally *tally, const struct tally *other)
{
	tally_for_each(slot, other)
		tally_add(tally, slot->key, slot->weight, slot->first_sequence);
}

struct error *tally_grow(struct tally *tally, size_t extra)
{
	struct tally grown = { .capacity = FIRST_CAPACITY };

	while (grown.capacity / 4 * 3 <= tally->count + extra)
		grown.capacity *= grown.capacity < SMALL_CAPACITY ? 4 : 2;
	grown.shift = 64 - (unsigned)__builtin_ctzll(grown.capacity);
	grown.slots = TRY_ALLOC(calloc_resident(grown.capacity, sizeof(*grown.slots)));
	add_all(&grown, tally);
	tally_free(tally);
	*tally = grown;
	return NULL;
}

struct error *tally_sum(struct tally *parts, size_t count, struct tally *sum)
{
	for (struct tally *part = parts; part < parts + count; part++) {
		if (!sum->slots) {
			*sum = *part;
			*part = (struct tally){ 0 };
		}
		/* In their order the keys would pile up in a table that grew meanwhile. */
		TRY(tally_reserve(sum, part->count));
		add_all(sum, part);
		tally_free(part);
	}
	return NULL;
}

struct error *tally_sort(struct tally *tally)
{
	size_t count = 0;

	for (size_t i = 0; i < tally->capacity; i++) {
		tally->slots[count] = tally->slots[i];
		count += tally->slots[count].weight.samples != 0;
	}
	return sort_by_key(tally->slots, count, sizeof(*tally->slots));
}

void tally_free(struct tally *tally)
{
	free(tally->slots);
	*tally = (struct tally){ 0 };
}
