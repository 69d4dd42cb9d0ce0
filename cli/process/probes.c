#include "cli/process/probes.h"

#include <stdio.h>

#include "capture/number_set.h"

struct probe_needs {
	bool names_variable, probes_user_code, unwinds;
};

static void survey_events(const char *list, struct probe_needs *needs)
{
	needs->unwinds |= strstr(list, "call-graph=dwarf") != NULL;
	for (const char *at = list; *at; at++) {
		struct probe_text probe;
		uint64_t address;

		if ((at > list && !is_one_of(at[-1], ",{")) ||
		    !probe_text_scan(slice_of(at), &probe))
			continue;
		needs->names_variable |=
			probe.kind == PROBE_MEMORY && !slice_to_number(probe.location, &address);
		needs->probes_user_code |= probe.kind == PROBE_USER_CODE && !probe.is_return;
	}
}

struct error *probes_prepare(struct probe_setup *setup, const struct common_options *common,
			     struct workload *workload, struct capture_options *options)
{
	struct session_options session =
		common_session_options(common, (struct resolve_options){ 0 });
	struct capture_target *target = &options->target;
	bool is_target = workload && workload->pid && !capture_target_is_of_threads(target) &&
			 !target->all_cpus && !target->cpus;
	struct probe_needs needs = { .unwinds = options->sample.call_graph == CALL_GRAPH_DWARF };

	for (size_t i = 0; i < options->event_count; i++)
		survey_events(options->events[i].list, &needs);
	if (needs.probes_user_code && options->sample.call_graph == CALL_GRAPH_FRAME_POINTERS &&
	    arch_is_x86(arch_of_this_machine()))
		notify(session.notifier, NOTICE_NOTE,
		       "a function has no frame at its start, so -g may skip its caller; "
		       "--call-graph dwarf does not");
	if (needs.names_variable && is_target) {
		TRY(workload_stop_after_exec(workload));
		snprintf(setup->pid, sizeof(setup->pid), "%d", workload->pid);
		target->pids = setup->pid;
	}
	setup->lookup = probe_lookup_for(&session, target);
	setup->lookup.unwinds = needs.unwinds;
	options->probe_finder = &setup->lookup.finder;
	return NULL;
}
