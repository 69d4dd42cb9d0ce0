#include "cli/process/probes.h"

#include <stdio.h>

#include "capture/number_set.h"

static bool names_variable(const char *list)
{
	for (const char *at = list; *at; at++) {
		struct probe_text probe;
		uint64_t address;

		if ((at == list || is_one_of(at[-1], ",{")) &&
		    probe_text_scan(slice_of(at), &probe) && probe.kind == PROBE_MEMORY &&
		    !slice_to_number(probe.location, &address))
			return true;
	}
	return false;
}

struct error *probes_prepare(struct probe_setup *setup, const struct common_options *common,
			     struct workload *workload, struct capture_options *options)
{
	struct session_options session =
		common_session_options(common, (struct resolve_options){ 0 });
	struct capture_target *target = &options->target;
	bool is_target = workload && workload->pid && !capture_target_is_of_threads(target) &&
			 !target->all_cpus && !target->cpus;
	bool needs_exec = false;

	for (size_t i = 0; i < options->event_count; i++)
		needs_exec |= is_target && names_variable(options->events[i].list);
	if (needs_exec) {
		TRY(workload_stop_after_exec(workload));
		snprintf(setup->pid, sizeof(setup->pid), "%d", workload->pid);
		target->pids = setup->pid;
	}
	setup->lookup = probe_lookup_for(&session, target);
	options->probe_finder = &setup->lookup.finder;
	return NULL;
}
