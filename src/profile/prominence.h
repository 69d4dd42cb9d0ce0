/* Ranks the functions of a flame graph by how likely a reader is to click on them. */
#pragma once

#include "profile/stack_tree.h"

struct prominent_label {
	const struct stack_label *label;
	double prominence;
};

struct prominent_labels {
	VEC(struct prominent_label) list;
};

/* Lists the sampled labels whose function has a known size, the most prominent first. */
MUST_CHECK struct error *rank_by_prominence(const struct stack_tree *tree,
					    struct prominent_labels *ranked);
