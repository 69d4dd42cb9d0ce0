#include "profile/tally.h"

#include "base/hash.h"
#include "base/pages.h"
#include "base/sort.h"

enum {
	FIRST_CAPACITY = 256,
	/* A table this small costs less to have than to outgrow. */
	SMALL_CAPACITY = 16384,
	MOST_WAITING = 32768,
	FETCH_DISTANCE = 24,
};

/* By the hash's high bits, so that growing and merging go through memory in order. */
static inline struct tally_slot *home_of(const struct tally *tally, uint64_t key)
{
	uint64_t hash = (key ^ key >> 29) * HASH_FACTOR;

	return &tally->slots[hash >> (64 - __builtin_ctzll(tally->capacity))];
}

static inline void put(struct tally *tally, struct tally_slot more)
{
	struct tally_slot *slot = home_of(tally, more.key);

	while (unlikely(slot->key != more.key) && slot->weight.samples)
		if (++slot == tally->slots + tally->capacity)
			slot = tally->slots;

	bool is_new = !slot->weight.samples;

	tally->count += is_new;
	slot->key = more.key;
	slot->first_sequence =
		is_new ? more.first_sequence : MIN(slot->first_sequence, more.first_sequence);
	weight_add(&slot->weight, more.weight);
}

static void put_all(struct tally *tally, const struct tally *other)
{
	tally_for_each(slot, other)
		put(tally, *slot);
}

static bool holds(size_t capacity, size_t count)
{
	return count < capacity / 8 * 5;
}

static struct error *reserve(struct tally *tally, size_t extra)
{
	struct tally grown = { .capacity = MAX(tally->capacity, FIRST_CAPACITY) };

	if (holds(tally->capacity, tally->count + extra))
		return NULL;
	while (!holds(grown.capacity, tally->count + extra))
		grown.capacity *= grown.capacity < SMALL_CAPACITY ? 4 : 2;
	grown.slots = TRY_ALLOC(calloc_resident(grown.capacity, sizeof(*grown.slots)));
	put_all(&grown, tally);
	free(tally->slots);
	tally->slots = grown.slots;
	tally->capacity = grown.capacity;
	return NULL;
}

struct error *tally_settle(struct tally *tally)
{
	const struct addition *waiting = tally->waiting.items;
	size_t count = tally->waiting.count;

	tally->waiting.count = 0;
	for (size_t i = 0; i < count; i++) {
		if (unlikely(!holds(tally->capacity, tally->count + 1)))
			TRY(reserve(tally, 1));
		if (i + FETCH_DISTANCE < count) {
			const struct tally_slot *home =
				home_of(tally, waiting[i + FETCH_DISTANCE].key);

			prefetch(home);
			prefetch(&home[1].weight);
		}
		put(tally, (struct tally_slot){ waiting[i].sequence,
						waiting[i].key,
						{ .samples = 1, .period = waiting[i].period } });
	}
	return NULL;
}

struct error *tally_make_room(struct tally *tally)
{
	TRY(tally_settle(tally));
	return vec_reserve(&tally->waiting, MIN(tally->capacity / 2 + 1, MOST_WAITING));
}

struct error *tally_absorb(struct tally *tally, struct tally *other)
{
	if (!tally->count) {
		tally_free(tally);
		*tally = *other;
		*other = (struct tally){ 0 };
		return NULL;
	}
	/* In their order the keys would pile up in a table that grew meanwhile. */
	TRY(reserve(tally, other->count));
	put_all(tally, other);
	tally_free(other);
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
	vec_free(&tally->waiting);
	*tally = (struct tally){ 0 };
}
