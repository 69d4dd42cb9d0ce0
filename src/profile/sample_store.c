#include "profile/sample_store.h"

void sample_store_free(struct sample_store *store)
{
	shared_table_free(&store->origin_table);
	shared_table_free(&store->stack_table);
	vec_free(&store->origins);
	vec_free(&store->stacks);
	arena_free(&store->arena);
}

static struct error *check_id(size_t id)
{
	return id < UINT32_MAX ? NULL : error_new(ERROR_LIMIT, "too many distinct samples");
}

static const struct sample_origin *find_origin(const struct sample_store *store, uint64_t hash,
					       const struct sample_origin *wanted)
{
	const struct sample_origin *origin;

	shared_table_for_each_match(origin, &store->origin_table, hash)
		if (same_origin(origin, wanted))
			break;
	return origin;
}

struct error *sample_store_origin(struct sample_store *store, const struct sample_origin *wanted,
				  const struct sample_origin **origin)
{
	uint64_t hash = hash_pointer(hash_pointer(wanted->cpu, wanted->event), wanted->thread);

	hash = hash_pointer(hash, wanted->label);
	if ((*origin = find_origin(store, hash, wanted)))
		return NULL;

	LOCK(&store->lock);
	if ((*origin = find_origin(store, hash, wanted)))
		return NULL;
	TRY(check_id(store->origins.count));

	struct sample_origin *added = TRY_ALLOC(arena_copy(&store->arena, wanted, sizeof(*wanted)));

	added->id = (uint32_t)store->origins.count;
	*origin = added;
	TRY(vec_push(&store->origins, added));
	return shared_table_add(&store->origin_table, hash, added);
}

static const struct sample_stack *find_stack(const struct sample_store *store, uint64_t hash,
					     const struct stack_head *head,
					     const struct stack_entry *entries)
{
	const struct sample_stack *stack;

	shared_table_for_each_match(stack, &store->stack_table, hash)
		if (sample_stack_is(stack, head, entries))
			break;
	return stack;
}

struct error *sample_store_stack(struct sample_store *store, const struct stack_head *head,
				 const struct stack_entry *entries,
				 const struct sample_stack **stack)
{
	uint64_t hash = hash_stack(head, entries);

	if ((*stack = find_stack(store, hash, head, entries)))
		return NULL;

	struct sample_stack model = {
		.function_id = head->leaf->function->id,
		.function_start =
			FILE_OFFSET(head->leaf->place.offset.value - head->leaf->function_offset),
		.head = *head,
	};

	LOCK(&store->lock);
	if ((*stack = find_stack(store, hash, head, entries)))
		return NULL;
	TRY(check_id(store->stacks.count));

	struct sample_stack *added = TRY_ALLOC(arena_alloc(
		&store->arena, sizeof(*added) + stack_depth(head) * sizeof(*added->frames)));

	*added = model;
	added->id = (uint32_t)store->stacks.count;
	for (size_t i = 0; i < stack_depth(head); i++)
		added->frames[i] = entries[i].frame;
	*stack = added;
	TRY(vec_push(&store->stacks, added));
	return shared_table_add(&store->stack_table, hash, added);
}

void sample_stack_describe(const struct sample_stack *stack, struct profile_row *row)
{
	row->stack = stack->frames;
	row->stack_id = stack->id + 1;
	row->leaf = stack->head.leaf;
	row->branch_target = stack->head.branch_target;
	row->depth = stack_depth(&stack->head);
	row->stack_end = (uint8_t)(stack->head.details >> 32);
	row->branch_prediction = (uint8_t)(stack->head.details >> 40);
	row->branch_cycles = (uint16_t)(stack->head.details >> 48);
}
