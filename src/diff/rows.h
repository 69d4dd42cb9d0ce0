/* Which entries of a comparison are shown, and in what order, in any form of output. */
#pragma once

#include "diff/comparison.h"

enum diff_method {
	DIFF_DELTA_ABS, /* the change of share, the largest either way first */
	DIFF_DELTA,
	DIFF_RATIO,    /* of the periods */
	DIFF_WEIGHTED, /* period * weights[1] - baseline period * weights[0] */
};

struct diff_style {
	enum diff_method method;
	int64_t weights[2];
	size_t order; /* the side whose column sorts the rows; 0 is the baseline */
	/* Adds the totals and the estimated changes to perf's table, and sorts by those. */
	bool shows_changes;
	bool baseline_only, periods, formulas, color, no_headers;
	const char *separator; /* NULL for aligned columns */
};

struct diff_row {
	const struct compared_entry *entry;
	bool is_beyond_noise;
	double rank;
};

struct diff_rows {
	VEC(struct diff_row) list;
};

/* Returns what the style's method makes of an entry on one side, or NAN if there is nothing. */
double diff_result(const struct diff_style *style, const struct compared_event *table,
		   const struct compared_entry *entry, size_t side);

/* Replaces the rows with those of a table. */
MUST_CHECK struct error *diff_rows_sort(struct diff_rows *rows, const struct compared_event *table,
					const struct diff_style *style);

/* Whether an entry has a change from the baseline to a side, once those have been estimated. */
static inline bool entry_is_compared(const struct compared_event *table,
				     const struct compared_entry *entry, size_t side)
{
	return side_is_compared(table, side) &&
	       (entry_is_on_side(entry, 0) || entry_is_on_side(entry, side));
}
