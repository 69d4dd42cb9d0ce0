/* A histogram as the text of `perf report --stdio`. */
#pragma once

#include "output/sheet.h"
#include "output/table/call_graph.h"
#include "output/table/columns.h"

struct report_options {
	enum sheet_form form; /* see report_sheet.h */
	struct column_options columns;
	struct graph_options graph;
	bool graph_skips_own_name;
	bool is_hierarchy;   /* the histogram must have been built without children */
	bool is_by_cost;     /* the periods are weights, as under --mem-mode */
	bool has_histograms; /* of the periods, under each entry */
	double percent_limit;
	size_t max_entries;	 /* of each table; 0 for all */
	const char *time_slices; /* for the heading; or NULL */
	bool quiet;		 /* print the entries without headings */
};

/*
 * Appends the comments that precede the tables. A column that `filter` has left with one value is
 * named there, and is taken out of `options`.
 */
void report_put_preamble(const struct histogram *histogram, const struct filter_options *filter,
			 struct report_options *options, struct text *out);

/* Prints every table that has samples, each under its heading. */
MUST_CHECK struct error *report_print(const struct histogram *histogram,
				      const struct report_options *options, struct sink *sink);

/* Whether the options ask for something that the browser cannot show. */
bool report_needs_text(const struct report_options *options);

/* Whether an entry reaches the percent limit. */
bool report_shows(const struct report_options *options, const struct event_table *table,
		  const struct histogram_entry *entry);
