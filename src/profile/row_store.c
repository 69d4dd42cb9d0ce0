#include "profile/row_store.h"

void row_store_free(struct row_store *store)
{
	shared_table_free(&store->label_table);
	shared_table_free(&store->context_table);
	shared_table_free(&store->stack_table);
	vec_free(&store->contexts);
	vec_free(&store->stacks);
	arena_free(&store->arena);
}

static struct error *check_id(size_t id)
{
	return id < UINT32_MAX ? NULL : error_new(ERROR_LIMIT, "too many distinct samples");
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
	TRY(check_id(store->contexts.count));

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

static const struct row_stack *find_stack(const struct row_store *store, uint64_t hash,
					  const struct row_stack *head,
					  const struct stack_entry *entries)
{
	const struct row_stack *stack;

	shared_table_for_each_match(stack, &store->stack_table, hash)
		if (row_stack_is(stack, head, entries))
			break;
	return stack;
}

/* Allocates a stack and gives it an id. The caller holds the lock, and fills in the frames. */
static struct error *add_stack(struct row_store *store, const struct row_stack *head,
			       struct row_stack **result)
{
	TRY(check_id(store->stacks.count));

	struct row_stack *stack = TRY_ALLOC(
		arena_alloc(&store->arena, sizeof(*stack) + head->depth * sizeof(*stack->frames)));

	*stack = *head;
	stack->id = (uint32_t)store->stacks.count;
	*result = stack;
	return vec_push(&store->stacks, stack);
}

struct error *row_store_stack(struct row_store *store, const struct row_stack *head,
			      const struct stack_entry *entries, const struct row_stack **stack)
{
	uint64_t hash = row_stack_hash(head, entries);
	struct row_stack model = *head, *added;

	if ((*stack = find_stack(store, hash, head, entries)))
		return NULL;
	model.function_id = head->leaf->function->id;
	model.function_start =
		FILE_OFFSET(head->leaf->place.offset.value - head->leaf->function_offset);

	LOCK(&store->lock);
	if ((*stack = find_stack(store, hash, head, entries)))
		return NULL;
	TRY(add_stack(store, &model, &added));
	for (size_t i = 0; i < head->depth; i++)
		added->frames[i] = entries[i].frame;
	*stack = added;
	return shared_table_add(&store->stack_table, hash, added);
}

struct error *row_store_copy_stack(struct row_store *store, const struct row_stack *stack,
				   struct row_stack **copy)
{
	LOCK(&store->lock);
	TRY(add_stack(store, stack, copy));
	memcpy((*copy)->frames, stack->frames, stack->depth * sizeof(*stack->frames));
	return NULL;
}
