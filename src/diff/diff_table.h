/* A comparison as the table of `perf diff`. */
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
	size_t order; /* the recording whose column sorts the rows; 0 is the baseline */
	bool baseline_only, periods, formulas, color, no_headers;
	const char *separator; /* NULL for aligned columns */
};

/* Prints a table for each event that the baseline and another recording both sampled. */
MUST_CHECK struct error *diff_table_print(const struct histogram_comparison *comparison,
					  const struct diff_style *style,
					  const struct notifier *notifier, struct sink *sink);
