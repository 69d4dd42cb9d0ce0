/*
 * The numbers of a page: its tree, its counts and its cells. Each column is a list of varints,
 * deflated and written in base64, so that a sample takes two or three bytes.
 */
#pragma once

#include "base/json.h"
#include "output/flamegraph/flamegraph.h"

/* page/format.js says what each holds. */
enum page_column {
	PAGE_NODE_DEPTH,
	PAGE_NODE_LABEL,
	PAGE_TRACK_COUNTS,
	PAGE_COUNT_NODE,
	PAGE_COUNT_CELLS, /* this one and those that follow change with the width of the slices */
	PAGE_CELL_SITE,
	PAGE_CELL_SLICE,
	PAGE_CELL_SAMPLES,
	PAGE_CELL_OPEN,
	PAGE_CELL_PERIOD,
	PAGE_COLUMN_COUNT,
};

/* A page has its counts by track and node, so that each differs little from the one before. */
struct ordered_count {
	uint64_t key; /* the first member, as sort_by_key() requires */
	const struct stack_count *count;
};

/* It starts zeroed. */
struct page_columns {
	struct text texts[PAGE_COLUMN_COUNT];
	VEC(struct ordered_count) counts;
	VEC(uint64_t) period_units; /* by event: the greatest common divisor of its periods */
};

/* The activity's cells must have counts and sites; see parts_find_sites(). */
MUST_CHECK struct error *columns_make(struct page_columns *columns, const struct flamegraph *graph);
/* Widens the slices, within bounds, until the columns take at most `room` bytes. */
MUST_CHECK struct error *columns_fit(struct page_columns *columns, const struct flamegraph *graph,
				     size_t room);
/* Adds the member "columns", and flushes `json` to the sink as it grows. */
MUST_CHECK struct error *columns_write(const struct page_columns *columns, struct json *json,
				       struct sink *sink);
void columns_free(struct page_columns *columns);
