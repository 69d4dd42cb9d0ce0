#include "profile/profile.h"

#include "profile/sample_store.h"

enum {
	FETCH_DISTANCE = 12
};

struct error *profile_create(struct session *session, struct profile **result)
{
	AUTO(profile_destroyp) struct profile *profile = TRY_ALLOC(calloc(1, sizeof(*profile)));

	profile->session = session;
	TRY(vec_resize(&profile->totals, session_info(session)->events.count));
	*result = TAKE(profile);
	return NULL;
}

void profile_destroy(struct profile *profile)
{
	if (!profile)
		return;
	vec_for_each(hits, &profile->hits)
		tally_free(&hits->tally);
	vec_for_each(tally, &profile->unlisted)
		tally_free(tally);
	if (profile->store)
		sample_store_free(profile->store);
	free(profile->store);
	vec_free(&profile->unlisted);
	vec_free(&profile->hits);
	vec_free(&profile->rows);
	vec_free(&profile->totals);
	arena_free(&profile->arena);
	free(profile);
}

static const struct sample_stack *stack_in(const struct sample_store *store,
					   const struct tally_slot *slot)
{
	return store->stacks.items[(uint32_t)slot->key];
}

static void fill_row(struct profile_row *row, const struct sample_store *store,
		     const struct tally_slot *slot)
{
	const struct sample_origin *origin = store->origins.items[slot->key >> 32];

	row->weight = slot->weight;
	row->event = origin->event;
	row->thread = origin->thread;
	row->label = origin->label;
	row->cpu = origin->cpu;
	sample_stack_describe(stack_in(store, slot), row);
}

struct error *profile_list_rows(struct profile *profile)
{
	AUTO(tally_free) struct tally all = { 0 };

	TRY(tally_sum(profile->unlisted.items, profile->unlisted.count, &all));
	TRY(tally_sort(&all));
	TRY(vec_reserve(&profile->rows, all.count));

	struct profile_row *rows =
		TRY_ALLOC(arena_array(&profile->arena, all.count, sizeof(*rows)));

	for (size_t i = 0; i < all.count; i++) {
		if (i + FETCH_DISTANCE < all.count)
			prefetch(&stack_in(profile->store, &all.slots[i + FETCH_DISTANCE])->head);
		fill_row(&rows[i], profile->store, &all.slots[i]);
		weight_add(&profile->totals.items[rows[i].event->index], rows[i].weight);
		profile->rows.items[profile->rows.count++] = &rows[i];
	}
	profile->stack_count = profile->store->stacks.count;
	return NULL;
}

struct error *profile_collect(struct session *session, const struct profile_options *options,
			      struct profile **result)
{
	AUTO(profile_destroyp) struct profile *profile = NULL;

	TRY(profile_count(session, options, &profile));
	TRY(profile_list_rows(profile));
	*result = TAKE(profile);
	return NULL;
}

struct row_copy *profile_copy_row(struct profile *profile, const struct profile_row *row)
{
	size_t stack_size = row->depth * sizeof(*row->stack);
	struct row_copy *copy = arena_alloc(&profile->arena, sizeof(*copy) + stack_size);

	if (!copy)
		return NULL;
	copy->row = *row;
	copy->row.stack = memcpy(copy->stack, row->stack, stack_size);
	copy->row.stack_id = 0;
	return copy;
}
