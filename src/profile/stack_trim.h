/* Trims a stack tree, so that a flame graph stays small enough for a web browser. */
#pragma once

#include "profile/stack_tree.h"

struct trimmed_stacks {
	size_t stacks;
	uint64_t samples;
};

/*
 * Adds up the counts of one track and node, and keeps the heaviest while they and their nodes
 * number at most `limit`. Each of the others keeps its thread and its sampled function, with "[rare
 * stacks]" in place of the callers, so totals and self overheads stay exact. Nodes that nothing
 * uses any more remain in the tree.
 */
MUST_CHECK struct error *stack_tree_trim(struct stack_tree *tree, size_t limit,
					 struct trimmed_stacks *trimmed);
