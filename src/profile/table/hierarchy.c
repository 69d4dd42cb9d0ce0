#include "profile/table/hierarchy.h"

#include "profile/table/entry_order.h"

struct hierarchy_builder {
	const struct histogram *histogram;
	const struct event_table *table;
	struct hierarchy *hierarchy;
};

static bool same_value(const struct histogram_entry *a, const struct histogram_entry *b,
		       struct key_slot key)
{
	const struct key_value *of_a = entry_value(a, key), *of_b = entry_value(b, key);

	return of_a->rank == of_b->rank && streq(of_a->text, of_b->text);
}

/* How many of the entries, which are sorted by `key`, have the value of the first. */
static size_t run_length(struct histogram_entry *const *entries, size_t count, struct key_slot key)
{
	size_t length = 1;

	while (length < count && same_value(entries[0], entries[length], key))
		length++;
	return length;
}

/* Yields the sum of some entries. The sum's `number` is the index at which its parts begin. */
static struct error *sum_entries(struct hierarchy_builder *nester,
				 struct histogram_entry *const *entries, size_t start, size_t count,
				 struct histogram_entry **sum)
{
	const struct event_table *table = nester->table;
	struct arena *arena = &nester->hierarchy->arena;

	*sum = TRY_ALLOC(arena_alloc(arena, entry_size(table)));
	**sum = *entries[start];
	(*sum)->occurrences = (struct chain_occurrences){ 0 };
	(*sum)->number = (uint32_t)start;
	for (size_t i = start; i < start + count; i++)
		TRY(entry_add(table, *sum, entries[i], arena));
	return NULL;
}

static struct error *nest(struct hierarchy_builder *nester, struct histogram_entry **entries,
			  size_t count, unsigned depth)
{
	const struct histogram *histogram = nester->histogram;
	struct hierarchy *hierarchy = nester->hierarchy;
	struct key_slot key = histogram_slot(histogram, hierarchy->keys.items[depth]);
	AUTO(vec_free) VEC(struct histogram_entry *) sums = { 0 };

	if (depth + 1 == hierarchy->keys.count) {
		for (size_t i = 0; i < count; i++)
			TRY(vec_push(&hierarchy->tiers,
				     (struct hierarchy_tier){ entries[i], depth }));
		return NULL;
	}
	TRY(sort_entries(histogram, nester->table, &(struct key_list){ { key.key }, 1 }, entries,
			 count));
	for (size_t start = 0, length; start < count; start += length) {
		length = run_length(entries + start, count - start, key);
		TRY(vec_resize(&sums, sums.count + 1));
		TRY(sum_entries(nester, entries, start, length, vec_last(&sums)));
	}
	TRY(sort_entries(histogram, nester->table, &histogram->options.order, sums.items,
			 sums.count));
	vec_for_each(sum, &sums) {
		struct histogram_entry **parts = entries + (*sum)->number;

		TRY(vec_push(&hierarchy->tiers, (struct hierarchy_tier){ *sum, depth }));
		TRY(nest(nester, parts, run_length(parts, count - (*sum)->number, key), depth + 1));
	}
	return NULL;
}

struct error *hierarchy_build(const struct histogram *histogram, const struct event_table *table,
			      struct hierarchy *hierarchy)
{
	const struct key_list *order = &histogram->options.order;
	struct hierarchy_builder nester = { histogram, table, hierarchy };
	size_t count = table->entries.count;

	for (size_t i = 0; i < order->count; i++) {
		if (!key_is_metric(order->items[i]) && event_table_has_key(table, order->items[i]))
			TRY(key_list_add(&hierarchy->keys, order->items[i]));
	}
	if (!count || !hierarchy->keys.count)
		return NULL;

	struct histogram_entry **entries = TRY_ALLOC(
		arena_copy(&hierarchy->arena, table->entries.items, count * sizeof(*entries)));

	return nest(&nester, entries, count, 0);
}

void hierarchy_free(struct hierarchy *hierarchy)
{
	vec_free(&hierarchy->tiers);
	arena_free(&hierarchy->arena);
}
