/* The flags that report, top and diff share, parsed for the planner and for the printer. */
#pragma once

#include "cli/common.h"
#include "output/table/report.h"
#include "profile/table/plan.h"

/* The flags of a table as they were typed. A string that was not given is NULL. */
struct table_flags {
	struct table_plan_request request; /* set directly by the flags that need no parsing here */
	const char *widths, *separator;
	const char *graph; /* -g */
	const char *percent_limit, *percentage;
	enum flag_choice children, group, branches, skip_empty;
	bool inverted, histogram, csv, json;
};

/* Parses the flags and calls table_plan_init(). The caller frees the plan even if this fails. */
MUST_CHECK struct error *table_flags_plan(const struct table_flags *flags,
					  const struct common_options *common,
					  struct recording_traits traits,
					  const struct recording_info *info,
					  struct table_plan *plan, struct report_options *report);

/* Returns the session options for a plan, without the filters that its histogram applies. */
struct session_options table_session_options(const struct common_options *common,
					     const struct table_plan *plan);

/* percentage_flag_parse() and separator_flag_check() take NULL for a flag that was not given. */
MUST_CHECK struct error *percentage_flag_parse(const char *text, bool *is_relative);
MUST_CHECK struct error *separator_flag_check(const char *separator);

/* Paragraphs for verb.describe_more, which list the keys that report and diff can sort by. */
void help_put_report_keys(struct text *text);
void help_put_diff_keys(struct text *text);
