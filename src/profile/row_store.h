/*
 * Interns the labels, contexts and stacks of a profile's rows, and owns them.
 *
 * The functions are safe from any thread. A look-up takes no lock, and adding takes `lock`. What
 * has been published does not change while workers count; a finished profile may rewrite its
 * stacks.
 */
#pragma once

#include "base/arena.h"
#include "base/shared_table.h"
#include "profile/row.h"
#include "resolve/resolved_sample.h"

/* A zeroed store is empty. */
struct row_store {
	struct shared_table label_table, context_table, stack_table;

	pthread_mutex_t lock;		    /* held while adding */
	VEC(struct row_context *) contexts; /* `contexts` and `stacks` are indexed by id */
	VEC(struct row_stack *) stacks;
	struct arena arena;
};

void row_store_free(struct row_store *store);

/* Finds or adds a set of labels, whose texts are copied. Yields NULL for an empty set. */
MUST_CHECK struct error *row_store_labels(struct row_store *store, const struct row_label *items,
					  size_t count, const struct row_labels **labels);
/* Finds or adds a context. The id of `wanted` is ignored, and its labels must be this store's. */
MUST_CHECK struct error *row_store_context(struct row_store *store,
					   const struct row_context *wanted,
					   const struct row_context **context);
/* Finds or adds a context equal to one from another store, and copies its labels. */
MUST_CHECK struct error *row_store_copy_context(struct row_store *store,
						const struct row_context *context,
						const struct row_context **copy);
/* Finds or adds the stack that has the leaf, branch and details of `head`, and these frames. */
MUST_CHECK struct error *row_store_stack(struct row_store *store, const struct row_stack *head,
					 const struct stack_entry *entries,
					 const struct row_stack **stack);
/* Copies a stack of any store. The copy gets an id of this store, but is not interned. */
MUST_CHECK struct error *row_store_copy_stack(struct row_store *store,
					      const struct row_stack *stack,
					      struct row_stack **copy);

static inline bool same_row_context(const struct row_context *a, const struct row_context *b)
{
	return a->thread == b->thread && a->event == b->event && a->labels == b->labels &&
	       a->cpu == b->cpu && a->code_time == b->code_time && a->state == b->state &&
	       a->is_left_out == b->is_left_out;
}

/* Fills in everything of a sample's stack except its frames. */
static ALWAYS_INLINE void row_stack_set_head(struct row_stack *head,
					     const struct resolved_sample *sample)
{
	*head = (struct row_stack){
		.leaf = sample->leaf,
		.depth = (uint32_t)sample->depth,
		.end = (uint8_t)sample->stack_end,
	};
}

/* Packs a stack's small fields into one word, which is quicker to hash and to compare. */
static ALWAYS_INLINE uint64_t row_stack_details(const struct row_stack *stack)
{
	return stack->depth | (uint64_t)stack->end << 32 |
	       (uint64_t)stack->branch_prediction << 40 | (uint64_t)stack->branch_cycles << 48;
}

/* The hash under which `stack_table` keeps a stack, for a caller that prefetches many at once. */
static ALWAYS_INLINE uint64_t row_stack_hash(const struct row_stack *head,
					     const struct stack_entry *entries)
{
	uint64_t hash = (row_stack_details(head) + (uintptr_t)head->branch_target) * HASH_FACTOR;

	hash = hash_add_quickly(hash, (uintptr_t)head->leaf);
	for (size_t i = 0; i < head->depth; i++)
		hash = hash_add_quickly(hash, (uintptr_t)entries[i].frame);
	return hash;
}

static ALWAYS_INLINE bool row_stack_is(const struct row_stack *stack, const struct row_stack *head,
				       const struct stack_entry *entries)
{
	uintptr_t difference = 0;

	if (unlikely(stack->leaf != head->leaf ||
		     row_stack_details(stack) != row_stack_details(head) ||
		     stack->branch_target != head->branch_target))
		return false;
	for (size_t i = 0; i < head->depth; i++)
		difference |= (uintptr_t)stack->frames[i] ^ (uintptr_t)entries[i].frame;
	return !difference;
}
