/* Which functions of a flame graph a reader is most likely to click on. */
#pragma once

#include "profile/stack_tree.h"

struct prominent_label {
	const struct label *label;
	double prominence;
};

struct prominent_labels {
	VEC(struct prominent_label) list;
};

/* The labels in use that have code of a known extent, the most prominent first. */
MUST_CHECK struct error *rank_by_prominence(const struct stack_tree *tree,
					    struct prominent_labels *ranked);
