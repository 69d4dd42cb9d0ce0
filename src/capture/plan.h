/*
 * Turns capture options into event attributes that this kernel accepts. Each event is opened once
 * as a test, and falls back as far as it must: to less precision, to user mode, or from cycles to
 * cpu-clock.
 */
#pragma once

#include "capture/cgroup.h"
#include "capture/event_clock.h"
#include "capture/event_list.h"
#include "capture/open.h"
#include "capture/target.h"

/* How much --off-cpu can tell. Each level includes those before it. */
enum off_cpu_level {
	OFF_CPU_NONE,
	OFF_CPU_TIMES,
	OFF_CPU_STACKS,
	OFF_CPU_STATES,
	OFF_CPU_WAKERS,
};

struct capture_plan {
	struct resolved_target target;
	struct event_list events; /* with complete attributes */
	size_t chosen_count; /* of the leading events, which the user chose; the others serve them
			      */
	struct cgroup_list cgroups;
	size_t tracking_event; /* index of the event that reports mmaps, comms, forks and exits */
	struct event_clock clock;
	uint64_t max_frequency;
	bool lowered_frequency;
	bool samples_kernel, copies_stacks;
	bool copies_whole_stacks; /* they are too large to keep, so a recorder unwinds them */
	enum off_cpu_level off_cpu;

	/*
	 * An event for every CPU that reports KSYMBOL and TEXT_POKE records. If this user may not
	 * open it, the tracking event reports them instead.
	 */
	struct perf_event_attr code_watcher;
	bool can_watch_code_everywhere;
};

/* Free the plan even after a failure. */
MUST_CHECK struct error *capture_plan_make(const struct capture_options *options,
					   struct capture_plan *plan);
void capture_plan_free(struct capture_plan *plan);

/*
 * Shortens copies of whole stacks if a ring buffer of this size would hold too few of them. Returns
 * whether it did, and so the events must be opened anew.
 */
bool capture_plan_fit_stacks(struct capture_plan *plan, const struct capture_options *options,
			     size_t ring_size);

/* Adds to `cpus` the CPUs that an event is to be opened on. */
MUST_CHECK struct error *capture_plan_cpus(const struct capture_plan *plan,
					   const struct event_request *request,
					   struct number_set *cpus);

/* Returns the descriptor of the cgroup that the event is confined to, or 0. */
int capture_plan_cgroup_fd(const struct capture_plan *plan, size_t event);

/* Whether it has tracepoints or probes, whose hits come in bursts. */
static inline bool capture_plan_traces(const struct capture_plan *plan)
{
	return plan->events.tracepoints.list.count || plan->events.probes.newest;
}

/* Whether the event is opened on whole CPUs, and not on the target's threads. */
static inline bool capture_plan_is_of_cpus(const struct capture_plan *plan,
					   const struct event_request *request)
{
	return request->is_system_wide || plan->target.kind == TARGET_CPUS;
}
