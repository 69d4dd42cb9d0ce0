#include "profile/row_store.h"

void row_store_free(struct row_store *store)
{
	shared_table_free(&store->label_table);
	shared_table_free(&store->context_table);
	vec_free(&store->contexts);
	stack_set_free(&store->stacks);
	arena_free(&store->arena);
}

static bool labels_are(const struct row_labels *labels, const struct row_label *items, size_t count)
{
	if (labels->count != count)
		return false;
	for (size_t i = 0; i < count; i++) {
		if (labels->items[i].rank != items[i].rank ||
		    !streq(labels->items[i].text, items[i].text))
			return false;
	}
	return true;
}

static const struct row_labels *find_labels(const struct row_store *store, uint64_t hash,
					    const struct row_label *items, size_t count)
{
	const struct row_labels *labels;

	shared_table_for_each_match(labels, &store->label_table, hash)
		if (labels_are(labels, items, count))
			break;
	return labels;
}

struct error *row_store_labels(struct row_store *store, const struct row_label *items, size_t count,
			       const struct row_labels **labels)
{
	uint64_t hash = 0;

	*labels = NULL;
	for (size_t i = 0; i < count; i++)
		hash = hash_add(hash_add(hash, hash_string(items[i].text)),
				(uint64_t)items[i].rank);
	if (!count || (*labels = find_labels(store, hash, items, count)))
		return NULL;

	LOCK(&store->lock);
	if ((*labels = find_labels(store, hash, items, count)))
		return NULL;

	struct row_labels *added =
		TRY_ALLOC(arena_alloc(&store->arena, sizeof(*added) + count * sizeof(*items)));

	added->count = count;
	for (size_t i = 0; i < count; i++) {
		added->items[i].text = TRY_ALLOC(arena_strdup(&store->arena, items[i].text));
		added->items[i].rank = items[i].rank;
	}
	*labels = added;
	return shared_table_add(&store->label_table, hash, added);
}

static const struct row_context *find_row_context(const struct row_store *store, uint64_t hash,
						  const struct row_context *wanted)
{
	const struct row_context *context;

	shared_table_for_each_match(context, &store->context_table, hash)
		if (same_row_context(context, wanted))
			break;
	return context;
}

struct error *row_store_context(struct row_store *store, const struct row_context *wanted,
				const struct row_context **context)
{
	uint64_t hash = hash_pointer(hash_pointer(wanted->cpu, wanted->event), wanted->thread);

	hash = hash_add(hash_pointer(hash, wanted->labels), wanted->code_time + wanted->state);
	if ((*context = find_row_context(store, hash, wanted)))
		return NULL;

	LOCK(&store->lock);
	if ((*context = find_row_context(store, hash, wanted)))
		return NULL;
	if (store->contexts.count >= UINT32_MAX)
		return error_new(ERROR_LIMIT, "too many distinct samples");

	struct row_context *added = TRY_ALLOC(arena_copy(&store->arena, wanted, sizeof(*wanted)));

	added->id = (uint32_t)store->contexts.count;
	*context = added;
	TRY(vec_push(&store->contexts, added));
	return shared_table_add(&store->context_table, hash, added);
}

struct error *row_store_copy_context(struct row_store *store, const struct row_context *context,
				     const struct row_context **copy)
{
	struct row_context wanted = *context;

	if (context->labels)
		TRY(row_store_labels(store, context->labels->items, context->labels->count,
				     &wanted.labels));
	return row_store_context(store, &wanted, copy);
}
