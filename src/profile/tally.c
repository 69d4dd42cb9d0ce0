#include "profile/tally.h"

#include "base/hash.h"
#include "base/pages.h"
#include "base/parallel_sort.h"

enum {
	FIRST_INDEX_BITS = 8,
	MOST_WAITING = 16384,
	TALLY_FETCH_DISTANCE = 12,
};

static inline size_t home_of(const struct tally *tally, uint64_t key)
{
	return (size_t)((key ^ key >> 29) * HASH_FACTOR >> (64 - tally->index_bits));
}

/* Returns the slot of the index that has the key, or the empty slot where it belongs. */
static inline uint32_t *slot_of(const struct tally *tally, uint64_t key)
{
	size_t slot = home_of(tally, key);

	while (tally->index[slot] &&
	       unlikely(tally->entries.items[tally->index[slot] - 1].key != key))
		slot = (slot + 1) & (((size_t)1 << tally->index_bits) - 1);
	return &tally->index[slot];
}

/* Avoids realloc(), which would read the unused end and so map it to the zero page. */
static struct error *move_entries(struct tally *tally, size_t capacity)
{
	struct tally_entry *entries = TRY_ALLOC(reallocarray(NULL, capacity, sizeof(*entries)));

	if (tally->entries.count)
		memcpy(entries, tally->entries.items, tally->entries.count * sizeof(*entries));
	free(tally->entries.items);
	tally->entries.items = entries;
	tally->entries.capacity = capacity;
	return NULL;
}

static void fill_index(struct tally *tally)
{
	for (uint32_t i = 0; i < tally->entries.count; i++)
		*slot_of(tally, tally->entries.items[i].key) = i + 1;
}

/* Makes room for `extra` more entries, and keeps the index at most half full. */
static struct error *reserve(struct tally *tally, size_t extra)
{
	size_t needed = tally->entries.count + extra;
	unsigned bits = MAX(tally->index_bits, FIRST_INDEX_BITS);

	if (needed >= UINT32_MAX / 2)
		return error_new(ERROR_LIMIT, "too many distinct samples");
	while (needed > (size_t)1 << (bits - 1))
		bits += bits < 30 ? 2 : 1;
	if (bits == tally->index_bits)
		return NULL;
	TRY(move_entries(tally, (size_t)1 << (bits - 1)));

	uint32_t *index = TRY_ALLOC(calloc_resident((size_t)1 << bits, sizeof(*index)));

	free(tally->index);
	tally->index = index;
	tally->index_bits = bits;
	fill_index(tally);
	return NULL;
}

/* Adds an entry, or adds to the one with its key. The caller has reserved room. */
static inline void put(struct tally *tally, struct tally_entry more)
{
	uint32_t *slot = slot_of(tally, more.key);

	if (!*slot) {
		tally->entries.items[tally->entries.count++] = more;
		*slot = (uint32_t)tally->entries.count;
		return;
	}

	struct tally_entry *entry = &tally->entries.items[*slot - 1];

	entry->first_sequence = MIN(entry->first_sequence, more.first_sequence);
	weight_add(&entry->weight, more.weight);
}

/* Prefetches the index slot of the key `later`, and the entry of the key `sooner`. */
static inline void fetch_ahead(const struct tally *tally, uint64_t sooner, uint64_t later)
{
	uint32_t number = tally->index[home_of(tally, sooner)];

	prefetch(&tally->index[home_of(tally, later)]);
	prefetch(&tally->entries.items[number - (number > 0)].key);
}

struct error *tally_settle(struct tally *tally)
{
	const struct tally_sample *waiting = tally->waiting.items;
	size_t count = tally->waiting.count;

	tally->waiting.count = 0;
	TRY(reserve(tally, count));
	for (size_t i = 0; i < count; i++) {
		if (i + 2 * TALLY_FETCH_DISTANCE < count)
			fetch_ahead(tally, waiting[i + TALLY_FETCH_DISTANCE].key,
				    waiting[i + 2 * TALLY_FETCH_DISTANCE].key);
		put(tally, (struct tally_entry){ waiting[i].sequence,
						 waiting[i].key,
						 { .samples = 1, .period = waiting[i].period } });
	}
	return NULL;
}

struct error *tally_make_room(struct tally *tally)
{
	TRY(tally_settle(tally));
	return vec_reserve(&tally->waiting, MIN(tally->entries.count + 1, MOST_WAITING));
}

struct error *tally_absorb(struct tally *tally, struct tally *other)
{
	const struct tally_entry *entries = other->entries.items;
	size_t count = other->entries.count;

	if (!tally->entries.count) {
		tally_free(tally);
		*tally = *other;
		*other = (struct tally){ 0 };
		return NULL;
	}
	TRY(reserve(tally, count));
	for (size_t i = 0; i < count; i++) {
		if (i + 2 * TALLY_FETCH_DISTANCE < count)
			fetch_ahead(tally, entries[i + TALLY_FETCH_DISTANCE].key,
				    entries[i + 2 * TALLY_FETCH_DISTANCE].key);
		put(tally, entries[i]);
	}
	tally_free(other);
	return NULL;
}

struct error *tally_sort(struct tally *tally, struct pool *pool)
{
	return parallel_sort_by_key(pool, tally->entries.items, tally->entries.count,
				    vec_item_size(&tally->entries));
}

void tally_index_again(struct tally *tally)
{
	if (tally->index)
		memset(tally->index, 0, sizeof(*tally->index) << tally->index_bits);
	fill_index(tally);
}

size_t tally_position_of(const struct tally *tally, uint64_t key)
{
	return *slot_of(tally, key) - 1;
}

void tally_free(struct tally *tally)
{
	vec_free(&tally->entries);
	vec_free(&tally->waiting);
	free(tally->index);
	*tally = (struct tally){ 0 };
}
