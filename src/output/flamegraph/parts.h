/*
 * The code behind each box of a page. A label has a *part* for each function's code that it stands
 * for, and a part has a *site* for each place that was sampled in it. A part without a listing has
 * one site for all its samples. The page adds up sites for whatever view it shows.
 */
#pragma once

#include "output/flamegraph/flamegraph.h"

struct page_site {
	uint64_t code_time, samples;
	uint32_t position;
	uint32_t number; /* among the sites of its label, part after part */
	struct page_part *part;
};

struct page_part {
	const struct stack_label *label;
	const struct page_code *code;
	double percent; /* its own shares of each event and side, added up */
	size_t order;	/* of first use, which breaks ties */
	size_t number;	/* among those of its label */
	bool is_listed;
	VEC(struct page_site *) sites; /* hottest first */

	/* listings_make() sets these. */
	struct text listing; /* a JSON object; empty if there is a problem */
	struct error *problem;
	bool has_source;
};

struct label_parts {
	VEC(struct page_part *) list; /* hottest first */
	double percent;
	double callees_percent;
};

/* It starts zeroed. */
struct page_parts {
	VEC(struct label_parts) by_label;
	VEC(struct page_part *) listed;
	size_t left_out; /* labels with code, of which none is listed */

	VEC(struct page_part *) all, by_row;
	VEC(struct page_site *) sites;
	struct table part_table, site_table;
	struct arena arena;
};

/* Finds the parts of a trimmed tree, and chooses those to list. */
MUST_CHECK struct error *parts_choose(struct page_parts *parts, const struct flamegraph *graph);
/* Finds the sites. Each cell of the activity gets its count as subject, and its site as place. */
MUST_CHECK struct error *parts_find_sites(struct page_parts *parts, const struct flamegraph *graph);
void parts_free(struct page_parts *parts);
