/* The flags that `report` and `top` share, and the tables that they ask for. */
#pragma once

#include "cli/common.h"
#include "output/table/report.h"
#include "output/table/sample_labels.h"

struct table_flags {
	const char *sort, *fields, *widths, *separator;
	const char *graph; /* -g */
	const char *parent, *ignore_callees;
	const char *time_quantum;
	const char *percent_limit, *percentage, *symbol_filter;
	enum flag_choice children, group, branches, skip_empty;
	bool hierarchy, inverted, exclude_other, hide_unresolved, full_source_paths;
	bool nanoseconds, show_samples, show_period, show_modes;
};

/* A zeroed one is empty. It points into itself, so it must not move. */
struct table_plan {
	struct resolve_options resolve;
	struct label_options labels;
	struct profile_options profile; /* without its labeler */
	struct histogram_options histogram;
	struct report_options report;
	/* For the session. The filters that leave the totals alone are the histogram's. */
	struct common_options common;

	regex_t parent, ignore_callees;
	bool ignores_callees, hides_unresolved, filters_threads;
	struct filter *filter;
};

MUST_CHECK struct error *table_plan_init(struct table_plan *plan, const struct table_flags *flags,
					 const char *default_sort,
					 const struct common_options *common,
					 const struct recording_info *info);
/* Suits AUTO(). */
void table_plan_free(struct table_plan *plan);

/* Whether it asks for something that the browser cannot show. */
bool table_plan_needs_text(const struct table_plan *plan);

/* Gives up the detail that only the browser could ask for later, which is much quicker. */
void table_plan_for_text(struct table_plan *plan);

static inline bool table_plan_needs_labels(const struct table_plan *plan)
{
	return plan->labels.by_trace || plan->labels.time_quantum;
}

/* As profile_finish(), and rewrites the rows as the flags ask. */
MUST_CHECK struct error *table_plan_finish(const struct table_plan *plan, struct profile *profile);
/* As profile_collect(), with that finish. `labeler` may be NULL. */
MUST_CHECK struct error *table_plan_collect(const struct table_plan *plan, struct session *session,
					    struct labeler *labeler, struct profile **profile);

/* What `diff` shares of this. A flag that was not given is NULL. */

MUST_CHECK struct error *percentage_flag_parse(const char *text, bool *is_relative);
MUST_CHECK struct error *separator_flag_check(const char *separator);

/*
 * Samples outside --time and --cpu do not count at all, while those of other programs are only
 * hidden. This takes the second kind of filter out of `given`.
 */
MUST_CHECK struct error *take_hiding_filter(struct filter_options *given,
					    const struct recording_info *info,
					    struct filter **filter);
