/*
 * Derives perf's usual figures, such as instructions per cycle. A figure joins only counts of one
 * place and cgroup, of the same modes, and of the same kind of core.
 */
#pragma once

#include "stat/totals.h"

/* One way in which a line yields a figure. */
struct figure_source {
	const struct figure_rule *rule;
	size_t line;
	size_t others[2]; /* the lines that it is set against; the larger count is taken */
};

struct figure_sources {
	VEC(struct figure_source) list; /* in the order of their lines */
};

MUST_CHECK struct error *figure_sources_find(const struct stat_layout *layout,
					     struct figure_sources *sources);

struct derived_figure {
	bool is_known;
	double value;
	const char *unit;
	int decimals;
	bool is_percentage;
	bool is_rate; /* its unit depends on its size */
};

/* All but `value` is set even if the figure is not known. */
struct derived_figure figure_derive(const struct figure_source *source,
				    const struct stat_totals *totals, size_t place);
