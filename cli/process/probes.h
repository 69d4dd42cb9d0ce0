/* Readies a verb for the probes and breakpoints among its events. */
#pragma once

#include "cli/common.h"
#include "cli/process/workload.h"
#include "probe/finder.h"

/* It must not move, and must outlive the options that it was prepared for. */
struct probe_setup {
	struct probe_lookup lookup;
	char pid[sizeof("2147483647")];
};

/*
 * Sets `options->probe_finder`. Call it once the workload, which may be NULL, has been forked.
 *
 * A variable has no address before the exec. So if a breakpoint names one and the workload is the
 * target, that is run up to its first instruction, and the target becomes its pid.
 */
MUST_CHECK struct error *probes_prepare(struct probe_setup *setup,
					const struct common_options *common,
					struct workload *workload, struct capture_options *options);
