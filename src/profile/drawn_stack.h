/*
 * A stack as views draw it. Its innermost frame is always the sampled function, so that the tips of
 * the stacks add up to the self overhead in `report`. The recorded stack may be missing, or start
 * elsewhere (--user-callchains, a guest, a precise event).
 */
#pragma once

#include "profile/profile.h"

/* How many frames of the leaf precede the recorded ones, whose first may be NULL. */
static inline size_t drawn_leaf_depth(const struct frame *leaf, const struct frame *first)
{
	bool has_leaf = first == leaf || (first && first->physical->function == leaf->function);

	return has_leaf ? 0 : (size_t)leaf->inlined_count + 1;
}

static inline const struct frame *drawn_leaf_frame(const struct frame *leaf, size_t index)
{
	return index < leaf->inlined_count ? &leaf->inlined[index] : leaf;
}

struct drawn_stack {
	const struct profile *profile;
	const struct row_stack *recorded;
	size_t added; /* frames of the leaf */
	size_t depth;
};

static inline struct drawn_stack drawn_stack_of(const struct profile *profile,
						const struct row_stack *stack)
{
	size_t added =
		drawn_leaf_depth(stack->leaf, stack->depth ? stack_frame(profile, stack, 0) : NULL);

	return (struct drawn_stack){ profile, stack, added, added + stack->depth };
}

/* These return a frame of the stack, or its id. Index 0 is the innermost. */
static inline const struct frame *drawn_stack_frame(const struct drawn_stack *stack, size_t index)
{
	return index < stack->added
		       ? drawn_leaf_frame(stack->recorded->leaf, index)
		       : stack_frame(stack->profile, stack->recorded, index - stack->added);
}

static inline uint32_t drawn_stack_frame_id(const struct drawn_stack *stack, size_t index)
{
	return index < stack->added ? drawn_stack_frame(stack, index)->id
				    : stack->recorded->frame_ids[index - stack->added];
}
