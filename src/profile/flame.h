/* Lays out one event's flame graph, box by box, without ever holding its tree. */
#pragma once

#include "profile/path_order.h"

/* Code takes the colour of its commonest wait if this many percent of its time are waits. */
#define WAITING_SHARE 90

struct flame_box {
	uint64_t number;		 /* rises depth first from the root, siblings by name */
	const struct stack_label *label; /* NULL for the root */
	struct weight total;
	uint64_t baseline;    /* in a diff, the box's total period in the first recording */
	uint64_t left;	      /* the box's left edge, as a sum of periods */
	uint32_t depth;	      /* 0 for the root */
	enum label_kind kind; /* its colour; see WAITING_SHARE */
};

/* The implementer embeds this struct. */
struct flame_visitor {
	struct error *(*visit)(struct flame_visitor *visitor, const struct flame_box *box);
};

/*
 * Visits each box that has samples after those above it, and the root last. With `is_diff`, the
 * first recording is the baseline and adds to no width.
 */
MUST_CHECK struct error *flame_walk(const struct stack_paths *paths,
				    const struct sorted_paths *sorted, bool is_diff,
				    struct flame_visitor *visitor);
