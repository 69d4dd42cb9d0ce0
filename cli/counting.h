/* Runs `stat`: its command and hooks, its intervals and repeats, and the orders that it gets. */
#pragma once

#include "cli/common.h"
#include "cli/process/control.h"
#include "stat/plan.h"
#include "stat/view.h"

/* Where the counts are printed. A zeroed struct means standard error. */
struct counts_output {
	const char *path;
	bool appends;
	unsigned fd;
	bool is_silent;
};

struct counting_options {
	const struct common_options *common;
	struct stat_options stat;
	struct stat_view_options view;
	struct control_flags control;
	struct counts_output output;
	const char *recording; /* the path that the readings go to, or NULL */

	char **command;		    /* or NULL */
	const char *before, *after; /* shell commands around each run; or NULL */
	bool syncs;
	unsigned runs; /* 0 for ever, with each one printed */
	unsigned interval_ms, interval_count, timeout_ms;
	bool sums_intervals;
};

/* Sets `exit_status` to the command's, unless that was ended because its time was up. */
MUST_CHECK struct error *counting_run(const struct counting_options *options, int *exit_status);
