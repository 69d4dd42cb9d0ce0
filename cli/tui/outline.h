/* A table as a list of lines: its entries, and under each the unfolded part of its call tree. */
#pragma once

#include "output/table/report.h"

struct outline_line {
	const struct histogram_entry *entry;
	const struct call_node *node; /* NULL on the entry's own line */
	const struct frame *frame;
	uint64_t id;	/* a hash of names, so it stays the same in a rebuilt histogram */
	uint64_t whole; /* the period that the node's share is of; 0 to show none */
	unsigned depth;
	bool can_unfold, is_unfolded;
};

/* To make an outline, set `options` and zero the rest. */
struct table_outline {
	const struct report_options *options;
	VEC(struct outline_line) lines;

	const struct histogram *histogram;
	const struct event_table *table;
	struct table trees; /* by entry number */
	struct arena arena;

	struct table flipped_ids; /* of the lines that differ from `unfolds_all` */
	bool unfolds_all;
};

/* Showing a table and changing its folds both rebuild `lines`, so pointers into it go stale. */
MUST_CHECK struct error *outline_show(struct table_outline *outline,
				      const struct histogram *histogram,
				      const struct event_table *table);
MUST_CHECK struct error *outline_toggle(struct table_outline *outline, size_t line);
/* Folds or unfolds a line and everything under it. */
MUST_CHECK struct error *outline_unfold_below(struct table_outline *outline, size_t line,
					      bool unfold);
MUST_CHECK struct error *outline_unfold_all(struct table_outline *outline, bool unfold);

/* Returns the index of the first line with this id, or SIZE_MAX. */
size_t outline_find(const struct table_outline *outline, uint64_t id);
/* Returns the index of the line that `line` is under, or `line` itself at the top level. */
size_t outline_parent(const struct table_outline *outline, size_t line);

void outline_free(struct table_outline *outline);
