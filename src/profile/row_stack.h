/*
 * A row's stack as views draw it: always ending in the sampled function, so that the tips of the
 * stacks add up to the self overhead in `report`. The recorded stack may be missing, or start
 * elsewhere (--user-callchains, a guest, a precise event).
 */
#pragma once

#include "profile/profile.h"

struct row_stack {
	const struct profile_row *row;
	size_t added; /* frames that come from the leaf */
	size_t depth;
};

static inline struct row_stack row_stack_of(const struct profile_row *row)
{
	bool has_leaf = row->depth && (row->stack[0] == row->leaf ||
				       row->stack[0]->physical->function == row->leaf->function);
	size_t added = has_leaf ? 0 : (size_t)row->leaf->inlined_count + 1;

	return (struct row_stack){ row, added, added + row->depth };
}

/* Innermost first. */
static inline const struct frame *row_stack_frame(const struct row_stack *stack, size_t index)
{
	const struct frame *leaf = stack->row->leaf;

	if (index >= stack->added)
		return stack->row->stack[index - stack->added];
	return index < leaf->inlined_count ? &leaf->inlined[index] : leaf;
}
