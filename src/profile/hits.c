#include "profile/hits.h"

#include "base/hash.h"
#include "base/pages.h"

enum {
	FIRST_CAPACITY = 1024,
	GROWTH = 4,
};

static size_t home_of(const struct hit *hit)
{
	return hash_spread((uintptr_t)hit->function + ((uint64_t)hit->position << 24) +
			   hit->event_index);
}

static void put_in_slot(struct hits *hits, const struct hit *hit)
{
	for (size_t next = home_of(hit);; next++) {
		struct hit *slot = &hits->slots[next & (hits->capacity - 1)];

		if (slot->function == hit->function && slot->position == hit->position &&
		    slot->event_index == hit->event_index) {
			weight_add(&slot->weight, hit->weight);
			return;
		}
		if (!slot->function) {
			*slot = *hit;
			hits->count++;
			return;
		}
	}
}

static struct error *grow(struct hits *hits)
{
	size_t old_capacity = hits->capacity, capacity = MAX(old_capacity * GROWTH, FIRST_CAPACITY);
	struct hit *slots = TRY_ALLOC(calloc_resident(capacity, sizeof(*slots)));
	AUTO_FREE struct hit *old = hits->slots;

	hits->slots = slots;
	hits->capacity = capacity;
	hits->count = 0;
	for (size_t i = 0; i < old_capacity; i++)
		if (old[i].function)
			put_in_slot(hits, &old[i]);
	return NULL;
}

struct error *hits_add(struct hits *hits, const struct resolved_sample *sample)
{
	const struct frame *leaf = sample->leaf;
	uint64_t position = offset_in_function(leaf, sample->ip->place);

	/* No function that large is ever listed. */
	if (unlikely(position > UINT32_MAX))
		return NULL;
	if (unlikely(hits->count + WAITING_HITS >= hits->capacity / 8 * 7))
		TRY(grow(hits));

	struct hit *hit = &hits->waiting[hits->added++ % WAITING_HITS];

	if (likely(hit->function))
		put_in_slot(hits, hit);
	*hit = (struct hit){ leaf->function,
			     (uint32_t)position,
			     (uint32_t)sample->event->index,
			     { .samples = 1, .period = sample->period } };
	prefetch(&hits->slots[home_of(hit) & (hits->capacity - 1)]);
	return NULL;
}

void hits_settle(struct hits *hits)
{
	for (struct hit *hit = hits->waiting; hit < hits->waiting + WAITING_HITS; hit++) {
		if (hit->function)
			put_in_slot(hits, hit);
		hit->function = NULL;
	}
}

void hits_free(struct hits *hits)
{
	free(hits->slots);
	*hits = (struct hits){ 0 };
}
