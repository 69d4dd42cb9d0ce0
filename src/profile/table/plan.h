/*
 * The one planner of report, top and diff. From the keys and the options that a user asks for, and
 * from what a recording holds, it derives the least that a session must resolve and a profile must
 * count, and how the histogram is built and filtered.
 */
#pragma once

#include "profile/table/call_tree.h"
#include "profile/table/field_keys.h"
#include "profile/table/sample_reader.h"
#include "recording/traits.h"

enum table_purpose {
	TABLE_OF_RECORDING,
	TABLE_LIVE,
	TABLE_COMPARED, /* with the tables of other recordings; see diff/comparison.h */
};

/* What a table counts. */
enum table_unit {
	TABLE_UNIT_AS_RECORDED, /* branches if they were recorded for their own sake */
	TABLE_UNIT_SAMPLES,
	TABLE_UNIT_BRANCHES,
};

/* A string is the value of the flag of its name, or NULL. The strings must outlive the plan. */
struct table_plan_request {
	enum table_purpose purpose;
	const char *sort, *fields; /* a list that begins with + adds to the default one */
	const char *parent, *ignore_callees, *callers;
	const char *time_quantum;
	struct filter_options filter;
	struct event_selection selection;
	struct key_condition conditions[KEY_CONDITIONS]; /* those without `values` are unused */
	struct histogram_zoom zoom;
	struct key_style style;

	enum table_unit unit;
	enum event_grouping grouping; /* GROUP_ALL gives way to the groups that were recorded */
	struct graph_options graph;
	bool insists_on_graph; /* a recording without call chains is then an error */
	bool children, callers_first, hierarchy;
	enum distribution_detail periods; /* the least to keep, whatever the keys need */
	bool blames_waits;		  /* see profile_options */
	bool is_relative, exclude_other, hide_unresolved;
	bool show_samples, show_period, show_modes, show_guest_modes;
};

/* A zeroed plan is empty. A plan points into itself, so it must not move. */
struct table_plan {
	struct resolve_options resolve;
	/* The filters that change the totals. Those that only hide entries are the histogram's. */
	struct filter_options session_filter;
	struct profile_options profile;
	struct histogram_options histogram;
	struct graph_options graph;
	struct key_list columns;
	bool shows_children;	 /* the default columns begin with Children and Self */
	bool begins_with_symbol; /* in --sort; as in perf, a graph then skips its row's name */

	struct table_plan_request request;
	struct recording_traits traits;
	struct field_keys field_keys;
	struct sample_keys sample_keys;
	regex_t parent, ignore_callees;
	bool ignores_callees, filters_threads;
	struct filter *filter;
};

/* Whether the table shows by default how its spans' lengths are spread, rather than callers. */
bool table_request_is_of_latency(const struct table_plan_request *request);

/*
 * `traits` are those of all the recordings that the table is of. The names of tracepoint fields are
 * looked up in `info`, which may close afterwards. The caller frees the plan even if this fails.
 */
MUST_CHECK struct error *table_plan_init(struct table_plan *plan,
					 const struct table_plan_request *request,
					 struct recording_traits traits,
					 const struct recording_info *info);
void table_plan_free(struct table_plan *plan);

/*
 * Gives up the detail that only the browser could ask for later, to annotate or to zoom. The tables
 * stay the same, and are much quicker to count.
 */
void table_plan_for_text(struct table_plan *plan);

/* Calls profile_finish(), and then rewrites the rows as the request asked. */
MUST_CHECK struct error *table_plan_finish(const struct table_plan *plan, struct profile *profile);
/*
 * Runs a session that was made with the plan's options, and yields the finished profile. Several
 * threads may do so at once with one plan.
 */
MUST_CHECK struct error *table_plan_collect(const struct table_plan *plan, struct session *session,
					    struct profile **profile);
