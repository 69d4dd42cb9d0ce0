/*
 * Paths as one tree, for a view that numbers its nodes. A parent precedes its children. A tree can
 * have a node for nearly every frame of every stack, so a view that can do without one walks the
 * sorted paths instead; see flame.h.
 */
#pragma once

#include "profile/stack_paths.h"

/* A node stands for the path of calls from the root to it. The root, node 0, has no label. */
struct stack_node {
	const struct stack_node *parent;
	const struct stack_label *label;
	uint32_t index, depth;
	struct stack_node *first_child; /* not in `node_table`, since most nodes have only one */
};

/* The samples of one track with one stack. */
struct stack_count {
	const struct sample_track *track;
	const struct stack_node *node;
};

/* A zeroed tree is empty. It borrows from its paths. */
struct stack_tree {
	struct stack_paths *paths;
	VEC(struct stack_node *) nodes;
	VEC(struct stack_count) counts;
	VEC(uint32_t) count_by_row;
	size_t trimmed_stacks; /* those that lost their callers */
	uint64_t trimmed_samples;

	struct table node_table, count_table;
	struct arena arena;
};

/*
 * Keeps the heaviest stacks while their counts and nodes number at most `limit`. Each of the others
 * keeps its thread and its sampled function, with "[rare stacks]" in place of the callers, so
 * totals and self overheads stay exact. A few nodes may be unused. Free the tree even after a
 * failure.
 */
MUST_CHECK struct error *stack_tree_make(struct stack_paths *paths, size_t limit,
					 struct stack_tree *tree);
void stack_tree_free(struct stack_tree *tree);

static inline const struct stack_count *stack_tree_count_of(const struct stack_tree *tree,
							    size_t row)
{
	return &tree->counts.items[tree->count_by_row.items[row]];
}

/* Returns the label of the function that a path's samples are charged to as its own. */
const struct stack_label *path_self(const struct stack_paths *paths, const struct stack_path *path);
