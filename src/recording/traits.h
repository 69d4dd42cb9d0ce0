/* What a recording's events were asked to record, from which the views take their defaults. */
#pragma once

#include "recording/info.h"

struct recording_traits {
	bool has_stacks;       /* call chains or copies of the stack */
	bool has_stack_copies; /* as --call-graph dwarf records */
	bool has_groups, has_cgroups;
	bool has_waits; /* it was made with --off-cpu */
	bool has_branches;
	bool has_branches_in_part; /* some of several recordings have them, but not all */
	bool is_about_branches;	   /* they were recorded with -b, and not only for LBR stacks */
	bool has_data_addresses;   /* or data sources, as -d records */
	bool has_tracepoints, has_only_tracepoints;
};

struct recording_traits recording_traits_of(const struct recording_info *info);

/*
 * Whether `perf inject --convert-callchain` made the user call chains. Their callers are not return
 * addresses, and no frame pointer led to them.
 */
bool recording_was_unwound_by_perf(const struct recording_info *info);

/* How the stacks were captured, in words, such as "frame pointers". */
const char *recording_call_graph(const struct recording_info *info);

/*
 * The traits of two recordings as one. Stacks and groups count if either has them. Branches count
 * only if both have them, since a table of branches would leave the other's samples out.
 */
struct recording_traits recording_traits_join(struct recording_traits a, struct recording_traits b);
