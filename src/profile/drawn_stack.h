/*
 * A row's stack as views draw it. Its innermost frame is always the sampled function, so that the
 * tips of the stacks add up to the self overhead in `report`. The recorded stack may be missing, or
 * start elsewhere (--user-callchains, a guest, a precise event).
 */
#pragma once

#include "profile/row.h"

struct drawn_stack {
	const struct row_stack *recorded;
	size_t added; /* how many frames of the leaf precede the recorded ones */
	size_t depth;
};

static inline struct drawn_stack drawn_stack_of(const struct row_stack *stack)
{
	const struct frame *first = stack->depth ? stack->frames[0] : NULL, *leaf = stack->leaf;
	bool has_leaf = first == leaf || (first && first->physical->function == leaf->function);
	size_t added = has_leaf ? 0 : (size_t)leaf->inlined_count + 1;

	return (struct drawn_stack){ stack, added, added + stack->depth };
}

/* Returns a frame of the stack. Index 0 is the innermost. */
static inline const struct frame *drawn_stack_frame(const struct drawn_stack *stack, size_t index)
{
	const struct frame *leaf = stack->recorded->leaf;

	if (index >= stack->added)
		return stack->recorded->frames[index - stack->added];
	return index < leaf->inlined_count ? &leaf->inlined[index] : leaf;
}
