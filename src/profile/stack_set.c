#include "profile/stack_set.h"

#include "base/pages.h"

enum {
	FIRST_INDEX_SIZE = 32
};

static const struct row_stack *find(const struct stack_set *set, uint64_t hash,
				    const struct row_stack *head, const struct stack_entry *entries)
{
	struct stack_probe probe = stack_set_probe(set, hash);
	const struct row_stack *stack;

	do
		stack = stack_probe_next(&probe);
	while (stack && !row_stack_is(stack, stack_head_of(head), entries));
	return stack;
}

static void place(struct stack_index *index, uint64_t hash, const struct row_stack *stack)
{
	size_t next = hash_spread(hash);

	while (atomic_load_explicit(&index->slots[next & index->mask].stack, memory_order_relaxed))
		next++;
	index->slots[next & index->mask].hash = hash;
	atomic_store_explicit(&index->slots[next & index->mask].stack, stack, memory_order_release);
}

static struct error *grow(_Atomic(struct stack_index *) *index)
{
	struct stack_index *old = *index;
	size_t size = old ? 2 * (old->mask + 1) : FIRST_INDEX_SIZE;
	struct stack_index *grown =
		TRY_ALLOC(calloc_resident(1, sizeof(*grown) + size * sizeof(*grown->slots)));

	*grown = (struct stack_index){ old, size - 1 };
	for (size_t i = 0; old && i <= old->mask; i++)
		if (old->slots[i].stack)
			place(grown, old->slots[i].hash, old->slots[i].stack);
	atomic_store_explicit(index, grown, memory_order_release);
	return NULL;
}

static size_t size_of(const struct row_stack *stack)
{
	return offsetof(struct row_stack, frame_ids) + stack->depth * sizeof(*stack->frame_ids);
}

/* The caller holds the shard's lock. */
static struct error *number(struct stack_set *set, size_t shard, struct row_stack *stack)
{
	size_t id = set->shards[shard].stacks.count * STACK_SHARDS + shard;

	if (id >= UINT32_MAX)
		return error_new(ERROR_LIMIT, "too many distinct samples");
	stack->id = (uint32_t)id;
	return vec_push(&set->shards[shard].stacks, stack);
}

struct error *stack_set_intern(struct stack_set *set, struct arena *arena,
			       const struct row_stack *head, const struct stack_entry *entries,
			       const struct row_stack **stack)
{
	uint64_t hash = row_stack_hash(stack_head_of(head), entries);
	size_t shard = stack_shard_of(hash);

	if ((*stack = find(set, hash, head, entries)))
		return NULL;

	struct row_stack *added = TRY_ALLOC(arena_alloc(arena, size_of(head)));

	*added = *head;
	added->function_id = head->leaf->function->id;
	added->function_start =
		FILE_OFFSET(head->leaf->place.offset.value - head->leaf->function_offset);
	for (size_t i = 0; i < head->depth; i++)
		added->frame_ids[i] = entries[i].frame->id;

	/* Another thread may have added the same stack meanwhile. */
	LOCK(&set->shards[shard].lock);
	if ((*stack = find(set, hash, head, entries)))
		return NULL;

	const struct stack_index *index = set->indexes[shard];

	if (!index || set->shards[shard].stacks.count >= index->mask / 3 * 2)
		TRY(grow(&set->indexes[shard]));
	TRY(number(set, shard, added));
	place(set->indexes[shard], hash, added);
	*stack = added;
	return NULL;
}

struct error *stack_set_copy(struct stack_set *set, struct arena *arena,
			     const struct row_stack *stack, struct row_stack **copy)
{
	size_t shard = stack->id % STACK_SHARDS;

	*copy = TRY_ALLOC(arena_copy(arena, stack, size_of(stack)));

	LOCK(&set->shards[shard].lock);
	return number(set, shard, *copy);
}

size_t stack_set_id_limit(const struct stack_set *set)
{
	size_t most = 0;

	for (size_t i = 0; i < STACK_SHARDS; i++)
		most = MAX(most, set->shards[i].stacks.count);
	return most * STACK_SHARDS;
}

void stack_set_seal(struct stack_set *set)
{
	for (size_t i = 0; i < STACK_SHARDS; i++) {
		for (struct stack_index *index = set->indexes[i], *older; index; index = older) {
			older = index->outgrown;
			free(index);
		}
		set->indexes[i] = NULL;
	}
}

void stack_set_free(struct stack_set *set)
{
	stack_set_seal(set);
	for (size_t i = 0; i < STACK_SHARDS; i++)
		vec_free(&set->shards[i].stacks);
}
