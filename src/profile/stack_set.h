/*
 * Interns the stacks of a profile's rows. Any thread may find or add one. Finding takes no lock,
 * and the set is split into shards by hash, so that adding seldom waits. A zeroed set is empty.
 */
#pragma once

#include "base/arena.h"
#include "base/lock.h"
#include "profile/row.h"
#include "resolve/resolved_sample.h"

enum {
	STACK_SHARD_BITS = 5,
	STACK_SHARDS = 1 << STACK_SHARD_BITS,
};

struct stack_set_slot {
	uint64_t hash;
	_Atomic(const struct row_stack *) stack;
};

struct stack_index {
	struct stack_index *outgrown; /* the previous one, which a reader may still be using */
	size_t mask;
	struct stack_set_slot slots[];
};

struct stack_shard {
	pthread_mutex_t lock;		/* held while adding */
	VEC(struct row_stack *) stacks; /* by id, divided by the number of shards */
};

struct stack_set {
	_Atomic(struct stack_index *) indexes[STACK_SHARDS];
	struct stack_shard shards[STACK_SHARDS];
};

/*
 * Finds or adds the stack that has the leaf, branch and details of `head`, and these frames. A new
 * one goes into `arena`, which must last as long as the set.
 */
MUST_CHECK struct error *stack_set_intern(struct stack_set *set, struct arena *arena,
					  const struct row_stack *head,
					  const struct stack_entry *entries,
					  const struct row_stack **stack);
/* Copies a stack of the same session. The copy gets an id of this set, but is not interned. */
MUST_CHECK struct error *stack_set_copy(struct stack_set *set, struct arena *arena,
					const struct row_stack *stack, struct row_stack **copy);
/* Frees what only interning needs. The stacks may be rewritten afterwards. */
void stack_set_seal(struct stack_set *set);
void stack_set_free(struct stack_set *set);

/* These three must not be used while stacks are added. Few ids below the limit are unused. */
size_t stack_set_id_limit(const struct stack_set *set);

static inline struct row_stack *stack_set_get(const struct stack_set *set, uint32_t id)
{
	return set->shards[id % STACK_SHARDS].stacks.items[id / STACK_SHARDS];
}

#define stack_set_for_each(each, set)                            \
	for (size_t shard_ = 0; shard_ < STACK_SHARDS; shard_++) \
		vec_for_each(each, &(set)->shards[shard_].stacks)

/* All that tells stacks apart, except their frames. */
struct stack_head {
	const struct frame *leaf, *branch_target;
	uint64_t details; /* the small fields in one word, to hash and compare at once */
};

static ALWAYS_INLINE uint64_t stack_details(uint32_t depth, uint8_t end, uint8_t prediction,
					    uint16_t cycles)
{
	return depth | (uint64_t)end << 32 | (uint64_t)prediction << 40 | (uint64_t)cycles << 48;
}

static ALWAYS_INLINE struct stack_head stack_head_of(const struct row_stack *stack)
{
	return (struct stack_head){ stack->leaf, stack->branch_target,
				    stack_details(stack->depth, stack->end,
						  stack->branch_prediction, stack->branch_cycles) };
}

static ALWAYS_INLINE struct stack_head sampled_stack_head(const struct resolved_sample *sample)
{
	return (struct stack_head){ sample->leaf, NULL,
				    stack_details((uint32_t)sample->depth,
						  (uint8_t)sample->stack_end, 0, 0) };
}

/* Returns a sample's stack without its frames. */
static inline struct row_stack sampled_stack(const struct resolved_sample *sample)
{
	return (struct row_stack){ .leaf = sample->leaf,
				   .depth = (uint32_t)sample->depth,
				   .end = (uint8_t)sample->stack_end };
}

/* It reads no frame, so those may still be on their way into the cache. */
static ALWAYS_INLINE uint64_t row_stack_hash(struct stack_head head,
					     const struct stack_entry *entries)
{
	uint64_t hash = (head.details + (uintptr_t)head.branch_target) * HASH_FACTOR;

	hash = hash_add_quickly(hash, (uintptr_t)head.leaf);
	for (size_t i = 0; i < (uint32_t)head.details; i++)
		hash = hash_add_quickly(hash, (uintptr_t)entries[i].frame);
	return hash;
}

static ALWAYS_INLINE bool row_stack_is(const struct row_stack *stack, struct stack_head head,
				       const struct stack_entry *entries)
{
	struct stack_head own = stack_head_of(stack);
	uint32_t difference = 0;

	if (unlikely(own.leaf != head.leaf || own.details != head.details ||
		     own.branch_target != head.branch_target))
		return false;
	for (size_t i = 0; i < stack->depth; i++)
		difference |= stack->frame_ids[i] ^ entries[i].frame->id;
	return !difference;
}

/* The state of a look-up, for a caller that prefetches for many at once. */
struct stack_probe {
	const struct stack_index *index;
	uint64_t hash;
	size_t next;
};

static inline size_t stack_shard_of(uint64_t hash)
{
	return (size_t)(hash >> (64 - STACK_SHARD_BITS));
}

static ALWAYS_INLINE struct stack_probe stack_set_probe(const struct stack_set *set, uint64_t hash)
{
	struct stack_probe probe = { atomic_load_explicit(&set->indexes[stack_shard_of(hash)],
							  memory_order_acquire),
				     hash, hash_spread(hash) };

	if (likely(probe.index))
		prefetch(&probe.index->slots[probe.next & probe.index->mask]);
	return probe;
}

/* Returns the next stack that has the probe's hash, or NULL. */
static ALWAYS_INLINE const struct row_stack *stack_probe_next(struct stack_probe *probe)
{
	while (likely(probe->index)) {
		const struct stack_set_slot *slot =
			&probe->index->slots[probe->next++ & probe->index->mask];
		const struct row_stack *stack =
			atomic_load_explicit(&slot->stack, memory_order_acquire);

		if (unlikely(!stack) || likely(slot->hash == probe->hash))
			return stack;
	}
	return NULL;
}
