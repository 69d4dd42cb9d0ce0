#include "profile/hierarchy.h"

#include "profile/entry_order.h"

struct nester {
	const struct histogram *histogram;
	size_t event_count;
	struct hierarchy *hierarchy;
	enum field key; /* of the level being sorted */
};

/* Entries with one value of a level's key. */
struct bunch {
	struct entry *sum; /* first, so that a bunch sorts as its sum */
	struct entry **entries;
	size_t count;
};

static int compare_values(const struct nester *nester, const struct entry *a, const struct entry *b)
{
	return compare_keys(entry_value(nester->histogram, a, nester->key),
			    entry_value(nester->histogram, b, nester->key));
}

static int compare_by_level(const void *left, const void *right, void *nester)
{
	const struct entry *a = *(struct entry *const *)left, *b = *(struct entry *const *)right;

	return compare_values(nester, a, b) ?: COMPARE(a->number, b->number);
}

static void add_counts(struct entry_counts *sum, const struct entry_counts *more)
{
	weight_add(&sum->self, more->self);
	sum->total_period += more->total_period;
	for (size_t mode = 0; mode < ARRAY_SIZE(sum->self_period_by_mode); mode++)
		sum->self_period_by_mode[mode] += more->self_period_by_mode[mode];
}

static struct error *take_bunch(struct nester *nester, struct entry **entries, size_t count,
				struct bunch *bunch)
{
	size_t size = sizeof(**entries) + nester->event_count * sizeof(struct entry_counts);
	struct entry *sum = TRY_ALLOC(arena_copy(&nester->hierarchy->arena, *entries, size));
	size_t taken = 1;

	sum->last_occurrence = 0;
	for (; taken < count && compare_values(nester, sum, entries[taken]) == 0; taken++) {
		for (size_t i = 0; i < nester->event_count; i++)
			add_counts(&sum->counts[i], &entries[taken]->counts[i]);
	}
	*bunch = (struct bunch){ sum, entries, taken };
	return NULL;
}

static struct error *nest(struct nester *nester, struct entry **entries, size_t count,
			  unsigned depth)
{
	struct hierarchy *hierarchy = nester->hierarchy;
	bool is_last = depth + 1 == hierarchy->keys.count;
	AUTO(vec_free) VEC(struct bunch) bunches = { 0 };

	nester->key = hierarchy->keys.items[depth];
	qsort_r(entries, count, sizeof(*entries), compare_by_level, nester);
	for (size_t done = 0; done < count; done += vec_last(&bunches)->count) {
		TRY(vec_push(&bunches, (struct bunch){ entries[done], NULL, 1 }));
		if (!is_last)
			TRY(take_bunch(nester, entries + done, count - done, vec_last(&bunches)));
	}
	sort_entries(nester->histogram, nester->event_count, bunches.items, bunches.count,
		     sizeof(struct bunch));
	vec_for_each(bunch, &bunches) {
		TRY(vec_push(&hierarchy->tiers, (struct tier){ bunch->sum, depth }));
		if (!is_last)
			TRY(nest(nester, bunch->entries, bunch->count, depth + 1));
	}
	return NULL;
}

struct error *hierarchy_build(const struct histogram *histogram, const struct event_table *table,
			      struct hierarchy *hierarchy)
{
	const struct field_list *order = &histogram->options.order;
	struct nester nester = { histogram, table->events.count, hierarchy };
	size_t count = table->entries.count;

	for (size_t i = 0; i < order->count; i++) {
		if (!field_is_metric(order->items[i]))
			field_list_add(&hierarchy->keys, order->items[i]);
	}
	if (!count)
		return NULL;

	struct entry **entries = TRY_ALLOC(
		arena_copy(&hierarchy->arena, table->entries.items, count * sizeof(*entries)));

	return nest(&nester, entries, count, 0);
}

void hierarchy_free(struct hierarchy *hierarchy)
{
	vec_free(&hierarchy->tiers);
	arena_free(&hierarchy->arena);
}
