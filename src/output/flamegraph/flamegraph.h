/* Draws a flame graph: an interactive HTML page, or a static SVG picture. */
#pragma once

#include "output/flamegraph/codes.h"
#include "profile/stack_tree.h"

/* What `diff` says of a function's own period. */
struct flame_verdict {
	const struct merged_event *event;
	const struct stack_label *label; /* NULL for the event's total */
	uint64_t before, after;
	double low, high; /* of the ratio */
	const char *name;
};

struct flame_judgement {
	VEC(struct flame_verdict) verdicts;
	VEC(const char *) doubts; /* why the two sides may not be comparable */
};

struct flamegraph {
	struct stack_paths paths; /* flamegraph_prepare() makes these, and for a page the tree */
	struct stack_tree tree;
	size_t max_boxes;
	const struct merged_event *event; /* the event to show; a page opens with it */
	const char *title;
	bool is_diff; /* compare two recordings, of which the first is the baseline */

	/* Only a page needs the rest. */
	struct activity *activity; /* the merged profile's, which the page uses up */
	const struct page_codes *codes;
	const struct flame_judgement *judgement; /* empty unless it is a difference */
	const char *const *annotate_flags; /* make `annotate` read a recording as the page did */
	size_t annotate_flag_count;
	bool is_private;     /* the user wants no code in it */
	size_t max_listings; /* a listing is one function's annotated code */
};

/*
 * Meanwhile another thread loads the source lines of the functions that are nearly sure to get a
 * listing. Free the graph even after a failure.
 */
MUST_CHECK struct error *flamegraph_prepare(struct flamegraph *graph,
					    const struct merged_profile *merged, bool by_name);
void flamegraph_free(struct flamegraph *graph);

/* Writes a self-contained HTML file. `has_source` is set to whether the file holds source text. */
MUST_CHECK struct error *flamegraph_write_page(struct flamegraph *graph, struct sink *sink,
					       bool *has_source);
/* A picture of more than `max_boxes` lacks its deepest rows. */
MUST_CHECK struct error *flamegraph_write_svg(const struct flamegraph *graph, struct sink *sink);

/* The colour of a kind of box, in both HTML and SVG. A box's name decides its lightness. */
struct flame_tint {
	unsigned hue, saturation;
};

extern const struct flame_tint kind_tints[LABEL_KIND_COUNT], grown_tint, shrunk_tint;
