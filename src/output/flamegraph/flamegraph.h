/* A stack tree as a flame graph: an interactive page, or a static picture. */
#pragma once

#include "profile/stack_tree.h"

struct flamegraph {
	struct stack_tree *tree; /* from flamegraph_grow_tree() */
	struct pool *pool;
	const struct merged_event *event; /* the one that is shown, or shown first */
	const char *title;
	bool is_diff; /* of two recordings */

	/* What keeps a page small. */
	size_t max_boxes, max_listings;
};

/*
 * Makes the graph's tree, which the caller destroys. Meanwhile another thread loads the source
 * lines of the functions that are nearly sure to get a listing. Listings need profiles that counted
 * hits.
 */
MUST_CHECK struct error *flamegraph_grow_tree(struct flamegraph *graph,
					      const struct merged_profile *merged, bool by_name);

/* Trims the tree, and writes an HTML file that needs no other. It may hold source text. */
MUST_CHECK struct error *flamegraph_write_page(const struct flamegraph *graph, struct sink *sink,
					       bool *has_source);
MUST_CHECK struct error *flamegraph_write_svg(const struct flamegraph *graph, struct sink *sink);

/* The colour of a kind of box, in the page and in the picture. Its lightness varies by name. */
struct tint {
	unsigned hue, saturation;
};

extern const struct tint kind_tints[LABEL_KIND_COUNT], grown_tint, shrunk_tint;
