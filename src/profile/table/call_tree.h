/*
 * The call chains of one entry, merged into a tree. Only the branches that reach the threshold are
 * ever built, so the cost follows what is shown. Trees may be built on several threads at once.
 */
#pragma once

#include "profile/table/histogram.h"

enum graph_mode {
	GRAPH_ABSOLUTE, /* shares of the whole table */
	GRAPH_FLAT,
	GRAPH_FRACTAL, /* shares of the parent */
	GRAPH_FOLDED,
	GRAPH_NONE,
};

/* What makes two frames the same node of a call tree. */
enum graph_key {
	GRAPH_BY_FUNCTION,
	GRAPH_BY_ADDRESS,
	GRAPH_BY_LINE,
};

enum graph_value {
	GRAPH_PERCENT,
	GRAPH_PERIOD,
	GRAPH_COUNT,
};

struct graph_options {
	enum graph_mode mode;
	enum graph_key key;
	enum graph_value value;
	double threshold;     /* in percent */
	unsigned print_limit; /* 0 for none */
};

static inline size_t graph_shown_count(const struct graph_options *options, size_t count)
{
	return options->print_limit ? MIN(count, options->print_limit) : count;
}

/* A run of frames in which no chain forks or ends. The root has none. */
struct call_node {
	const struct call_node *parent;
	const uint32_t *first_id; /* in one of the stacks; see call_node_frame() */
	size_t frame_count;
	struct weight total;	    /* of the chains through it */
	struct weight self;	    /* of the chains that end with it */
	struct call_node *children; /* heaviest first, except in the flat modes */
	size_t child_count;
};

static inline const struct frame *call_node_frame(const struct histogram *histogram,
						  const struct call_node *node, size_t index)
{
	return histogram_frame(histogram, histogram->options.callers_first
						  ? *(node->first_id - index)
						  : node->first_id[index]);
}

/* The nodes are allocated in `arena`. An entry without a tree gets an empty root. */
MUST_CHECK struct error *call_tree_build(const struct histogram *histogram,
					 const struct event_table *table,
					 const struct histogram_entry *entry,
					 const struct graph_options *options, struct arena *arena,
					 struct call_node *root);

/*
 * Whether an entry has call chains, and enough weight that one of them might reach the threshold.
 */
bool entry_has_tree(const struct event_table *table, const struct histogram_entry *entry,
		    const struct graph_options *options);

/* The lightest period that an absolute threshold lets through. */
uint64_t graph_least_period(const struct event_table *table, const struct graph_options *options);

struct call_nodes {
	VEC(const struct call_node *) list;
};

/*
 * Lists the nodes at which chains of at least `least_period` end, heaviest first, for flat graphs.
 */
MUST_CHECK struct error *call_tree_ends(const struct call_node *root, uint64_t least_period,
					struct call_nodes *ends);
