/* A stack tree as a flame graph: an interactive page, or a static picture. */
#pragma once

#include "profile/stack_tree.h"

struct flamegraph {
	/* Made from these profiles in order, with its stacks' cuts marked. */
	struct stack_tree *tree;
	struct profile *const *profiles;
	const struct merged_event *event; /* the one that is shown, or shown first */
	const char *title;
	bool is_diff; /* of two recordings */

	/* What keeps a page small. */
	size_t max_boxes, max_listings;
};

/*
 * Finishes a profile that has been counted, and adds it to the tree. Meanwhile another thread loads
 * the source lines of the functions that are nearly sure to be among so many listings.
 */
MUST_CHECK struct error *flamegraph_add_profile(struct stack_tree *tree, struct profile *profile,
						size_t max_listings);

/* One HTML file that needs nothing else. Trims the tree. Says whether it holds source text. */
MUST_CHECK struct error *flamegraph_write_page(const struct flamegraph *graph, struct sink *sink,
					       bool *has_source);
MUST_CHECK struct error *flamegraph_write_svg(const struct flamegraph *graph, struct sink *sink);

/* The page and the picture share these, and vary the lightness. */
struct tint {
	unsigned hue, saturation;
};

extern const struct tint kind_tints[LABEL_KIND_COUNT], grown_tint, shrunk_tint;
