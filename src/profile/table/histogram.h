/*
 * A profile grouped by keys and sorted: the tables of `report` and `top`.
 *
 * Call graphs are not built here. Each entry only remembers where it occurs in the profile's
 * stacks, and call_tree.h makes a tree of that for the few entries that show one.
 */
#pragma once

#include <regex.h>

#include "profile/table/field.h"

enum event_grouping {
	GROUP_AS_RECORDED,
	GROUP_NONE,
	GROUP_ALL,
};

/* Hides entries, and leaves the numbers of the others alone. Zero hides nothing. */
struct zoom {
	const char *comm;
	const struct thread_name *thread; /* by its tid and its last name */
	const char *object;		  /* a short name */
	const char *symbol;		  /* part of a name */
	bool no_kernel, no_user;
};

/* What it points at must outlive the histogram. */
struct histogram_options {
	struct field_list order; /* its keys make the entries, and all of it sorts them */
	struct key_style style;
	enum event_grouping grouping;
	bool children; /* a sample also counts for its callers */
	bool chains;   /* keep what call trees need */
	bool callers_first;

	const regex_t *parent; /* for FIELD_PARENT */
	bool needs_parent;     /* drop rows without one */

	/*
	 * Its threads choose samples. Its objects and symbols choose entries, which keep their
	 * callees. Samples that count for no entry are still in the totals, unless `is_relative`.
	 */
	const struct filter *filter;
	bool is_relative;
	struct zoom zoom;
};

/* An entry's share of one event. */
struct entry_counts {
	struct weight self;
	uint64_t total_period; /* with its callees */
	uint64_t self_period_by_mode[MODE_GUEST_USER + 1];
};

/* One call chain of an entry: a row's stack, but for the frames that come first in its order. */
struct occurrence {
	uint32_t row, skipped;
};

/* In the histogram's arena. There is room up to the next power of two. */
struct occurrences {
	struct occurrence *items;
	uint32_t count;
	uint32_t longest; /* in frames */
};

struct entry {
	struct subject first; /* the first that it counted */
	const struct key_value *row_values, *frame_values;
	struct occurrences occurrences;
	uint32_t last_row;	      /* that counted for it, from 1 */
	uint32_t number;	      /* in order of appearance */
	struct entry_counts counts[]; /* for each event of its table */
};

struct table_event {
	const struct event *event;
	struct weight total;
};

/* One event, or a group whose first event has the call chains. */
struct event_table {
	VEC(struct table_event) events;
	VEC(struct entry *) entries; /* sorted */
};

struct histogram {
	const struct profile *profile;
	struct histogram_options options;
	VEC(struct event_table) tables; /* in the order of the events, empty ones included */
	uint8_t slots[FIELD_COUNT];	/* where each key is among an entry's values */
	size_t frame_key_count;
	struct arena arena;
};

/* The histogram borrows from the profile. */
MUST_CHECK struct error *histogram_build(const struct profile *profile,
					 const struct histogram_options *options,
					 struct histogram **histogram);
void histogram_destroy(struct histogram *histogram);
DEFINE_AUTO(histogram_destroy, struct histogram)

/* Whether a row's thread passes the filter and the zoom. */
bool histogram_admits(const struct histogram_options *options, const struct profile_row *row);

static inline const struct key_value *entry_value(const struct histogram *histogram,
						  const struct entry *entry, enum field key)
{
	return &(field_is_of_frame(key) ? entry->frame_values
					: entry->row_values)[histogram->slots[key]];
}

/* A count of samples, or a period. */
uint64_t entry_metric(const struct entry_counts *counts, enum field metric);

/* Over all the events of a group. */
struct weight table_total(const struct event_table *table);

/* Frame number `step` of a row's stack, counted from either end. */
static inline const struct frame *chain_frame(const struct profile_row *row, size_t step,
					      bool callers_first)
{
	return row->stack->frames[callers_first ? row->stack->depth - 1 - step : step];
}
