/*
 * What `sched latency`, `lock contention`, `trace` and `block latency` share: each makes one table
 * of spans, from recordings or from the running machine.
 */
#pragma once

#include "cli/flags/capture.h"
#include "cli/flags/table.h"
#include "cli/inputs.h"
#include "cli/process/workload.h"
#include "cli/view_output.h"
#include "output/latency/lengths.h"
#include "record/live/live.h"

struct span_table_flags {
	struct table_flags table;
	struct capture_flags capture;
	struct latency_extras extras;
	const char *output;
};

/* The rows of a verb's table of flags that set `extras`, in a member of its options. */
#define SPAN_EXTRA_FLAGS(extras_offset)                                                     \
	{ 0,	     "percentiles",                                                         \
	  FLAG_BOOL, (extras_offset) + offsetof(struct latency_extras, percentiles),        \
	  NULL,	     "add the median and the 99th percentile" },                            \
	{                                                                                   \
		0, "histogram", FLAG_BOOL,                                                  \
			(extras_offset) + offsetof(struct latency_extras, histogram), NULL, \
			"print a histogram under each row"                                  \
	}

/* The rows that say what to measure. AT(member) is the offset of a member of `capture`. */
#define SPAN_TARGET_FLAGS(AT)                                                                         \
	{ 'a',	     "all-cpus",                                                                      \
	  FLAG_BOOL, AT(options.target.all_cpus),                                                     \
	  NULL,	     "measure the whole system (the default without a command)" },                    \
		{ 'C', "cpu", FLAG_STRING, AT(options.target.cpus), "CPUS", "only these CPUs" },      \
		{ 'p', "pid", FLAG_STRING, AT(options.target.pids), "PIDS", "only these processes" }, \
		{ 0,	     "with-children",                                                         \
		  FLAG_BOOL, AT(options.target.with_children),                                        \
		  NULL,	     "with -p, also the children that run already, and theirs" },             \
		{ 't', "tid", FLAG_STRING, AT(options.target.tids), "TIDS", "only these threads" },   \
		{ 0,	     "no-inherit",                                                            \
		  FLAG_BOOL, AT(options.no_inherit),                                                  \
		  NULL,	     "leave out new threads and children" },                                  \
	{                                                                                             \
		'm', "mmap-pages", FLAG_STRING, AT(ring_size), "SIZE", "each CPU's ring buffer"       \
	}

/* A zeroed table may be freed. It must not move. */
struct span_table {
	struct histogram *histogram;
	struct table_plan plan;
	struct report_options report;
	struct sink *sink; /* where to print it */

	struct input_paths paths;
	struct view_output output;
	struct input_set *inputs;
	struct merged_profile merged;

	struct workload workload;
	struct live *live;
	struct session *session;
	struct profile *profile;
};

/*
 * If `is_live`, it measures until the invocation's command ends, or the target does, or Ctrl-C.
 * Otherwise it reads the invocation's recordings, and a target of threads or CPUs is a filter.
 */
MUST_CHECK struct error *span_table_make(struct invocation *invocation,
					 const struct span_table_flags *flags, bool is_live,
					 struct span_table *table);
/* Call it once the table is printed. */
MUST_CHECK struct error *span_table_commit(struct span_table *table);
void span_table_free(struct span_table *table);
