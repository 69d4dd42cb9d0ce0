/* One event's flame graph, laid out: the sampled nodes of a stack tree, with their weights. */
#pragma once

#include "profile/stack_tree.h"

struct flame_box {
	const struct stack_node *node;
	struct weight self, total;
	uint64_t baseline; /* its total period in the recording that it is compared with */
	uint64_t left;	   /* the period of all that lies to its left */
};

struct flame {
	VEC(struct flame_box) boxes; /* depth first from the root, siblings by name */
};

/* With `is_diff`, the first recording is the baseline and adds to no width. */
MUST_CHECK struct error *flame_lay_out(const struct stack_tree *tree,
				       const struct merged_event *event, bool is_diff,
				       struct flame *flame);
void flame_free(struct flame *flame);
