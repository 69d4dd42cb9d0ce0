/* A table as a list of lines: its entries, and under each the unfolded part of its call tree. */
#pragma once

#include "output/table/report.h"

struct outline_line {
	const struct entry *entry;
	const struct call_node *node; /* NULL on the entry's own line */
	const struct frame *frame;
	uint64_t id;	/* made of names, so it outlasts the histogram */
	uint64_t whole; /* the period that the node's share is of; 0 to show none */
	unsigned depth;
	bool can_unfold, is_unfolded;
};

/* Set `options`, and zero the rest. */
struct outline {
	const struct report_options *options;
	VEC(struct outline_line) lines;

	const struct histogram *histogram;
	const struct event_table *table;
	struct table trees; /* by entry number */
	struct arena arena;

	struct table flipped_ids; /* of the lines that differ from `unfolds_all` */
	bool unfolds_all;
};

/* Each of these makes the lines anew. */
MUST_CHECK struct error *outline_show(struct outline *outline, const struct histogram *histogram,
				      const struct event_table *table);
MUST_CHECK struct error *outline_toggle(struct outline *outline, size_t line);
/* A line and all that is under it. */
MUST_CHECK struct error *outline_unfold_below(struct outline *outline, size_t line, bool unfold);
MUST_CHECK struct error *outline_unfold_all(struct outline *outline, bool unfold);

/* The first line with this id, or SIZE_MAX. */
size_t outline_find(const struct outline *outline, uint64_t id);
/* The line that this one is under, or itself. */
size_t outline_parent(const struct outline *outline, size_t line);

void outline_free(struct outline *outline);
