/*
 * The two halves of a row, interned and numbered: where a sample came from, and what it was
 * running. Threads by the thousand run the same few stacks, so counting pairs of numbers takes a
 * fraction of the memory that rows would. Safe from any thread, and finding what exists takes no
 * lock.
 */
#pragma once

#include "base/shared_table.h"
#include "profile/profile.h"

struct sample_origin {
	const struct event *event;
	const struct thread_name *thread;
	const struct row_label *label;
	uint32_t cpu;
	uint32_t id;
};

/* All but the frames. */
struct stack_head {
	const struct frame *leaf, *branch_target;
	uint64_t details; /* see stack_details() */
};

/* One word is quicker to hash and to compare than its parts. */
static inline uint64_t stack_details(size_t depth, enum stack_end end,
				     enum branch_prediction prediction, uint16_t branch_cycles)
{
	return (uint32_t)depth | (uint64_t)end << 32 | (uint64_t)prediction << 40 |
	       (uint64_t)branch_cycles << 48;
}

static inline uint32_t stack_depth(const struct stack_head *head)
{
	return (uint32_t)head->details;
}

struct sample_stack {
	uint32_t id;
	/* Of the leaf, for counting hits without reading it. */
	uint32_t function_id;
	struct file_offset function_start;

	struct stack_head head;
	const struct frame *frames[];
};

/* Under which a row is counted. */
static inline uint64_t row_key(uint32_t origin_id, const struct sample_stack *stack)
{
	return (uint64_t)origin_id << 32 | stack->id;
}

/* A zeroed one is empty. */
struct sample_store {
	struct shared_table origin_table, stack_table;

	pthread_mutex_t lock;			   /* for adding */
	VEC(const struct sample_origin *) origins; /* by id, as are the stacks */
	VEC(const struct sample_stack *) stacks;
	struct arena arena;
};

void sample_store_free(struct sample_store *store);

/* Each finds or adds. The id of `wanted` is ignored. */
MUST_CHECK struct error *sample_store_origin(struct sample_store *store,
					     const struct sample_origin *wanted,
					     const struct sample_origin **origin);
MUST_CHECK struct error *sample_store_stack(struct sample_store *store,
					    const struct stack_head *head,
					    const struct stack_entry *entries,
					    const struct sample_stack **stack);

/* Sets the members of a row that come from its stack. */
void sample_stack_describe(const struct sample_stack *stack, struct profile_row *row);

static inline bool same_origin(const struct sample_origin *a, const struct sample_origin *b)
{
	return a->thread == b->thread && a->event == b->event && a->label == b->label &&
	       a->cpu == b->cpu;
}

static ALWAYS_INLINE uint64_t hash_stack(const struct stack_head *head,
					 const struct stack_entry *entries)
{
	uint64_t hash = (head->details + (uintptr_t)head->branch_target) * HASH_FACTOR;

	hash = hash_add_quickly(hash, (uintptr_t)head->leaf);
	for (size_t i = 0; i < stack_depth(head); i++)
		hash = hash_add_quickly(hash, (uintptr_t)entries[i].frame);
	return hash;
}

static ALWAYS_INLINE bool sample_stack_is(const struct sample_stack *stack,
					  const struct stack_head *head,
					  const struct stack_entry *entries)
{
	const struct stack_head *own = &stack->head;
	uintptr_t difference = 0;

	if (unlikely(own->leaf != head->leaf || own->details != head->details ||
		     own->branch_target != head->branch_target))
		return false;
	for (size_t i = 0; i < stack_depth(head); i++)
		difference |= (uintptr_t)stack->frames[i] ^ (uintptr_t)entries[i].frame;
	return !difference;
}
