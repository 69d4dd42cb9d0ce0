/* Lays out one event's flame graph: a box, with its weight and position, for each sampled node. */
#pragma once

#include "profile/stack_tree.h"

/* Code takes the colour of its commonest wait if this many percent of its time are waits. */
#define WAITING_SHARE 90

struct flame_box {
	const struct stack_node *node;
	struct weight self, total;
	uint64_t baseline;    /* in a diff, the node's total period in the first recording */
	uint64_t left;	      /* the box's left edge, as a sum of periods */
	enum label_kind kind; /* its colour; see WAITING_SHARE */
};

struct flame {
	VEC(struct flame_box) boxes; /* depth first from the root, siblings by name */
};

/* With `is_diff`, the first recording is the baseline and adds to no width. */
MUST_CHECK struct error *flame_lay_out(const struct stack_tree *tree,
				       const struct merged_event *event, bool is_diff,
				       struct flame *flame);
void flame_free(struct flame *flame);
