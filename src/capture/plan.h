/*
 * From the user's wishes to attributes that this kernel accepts. Each event is tried once, and
 * falls back as far as it must: to less precision, to user mode, from cycles to cpu-clock.
 */
#pragma once

#include "capture/event_list.h"
#include "capture/target.h"

struct capture_plan {
	struct resolved_target target;
	struct event_list events; /* with complete attributes */
	size_t tracking_event;	  /* the event that reports maps, names, forks and exits */
	clockid_t clock;
	uint64_t max_frequency;
	bool lowered_frequency;
	bool samples_kernel;

	/* For generated code and text pokes. If it may not be opened, the tracking_event reports
	 * them. */
	struct perf_event_attr code_watcher;
	bool can_watch_code_everywhere;
};

/* Free the plan either way. */
MUST_CHECK struct error *capture_plan_make(const struct capture_options *options,
					   struct capture_plan *plan);
void capture_plan_free(struct capture_plan *plan);

/* The CPUs that an event is to be opened on. */
MUST_CHECK struct error *capture_plan_cpus(const struct capture_plan *plan,
					   const struct event_request *request,
					   struct number_set *cpus);

/* Whether this architecture's samples can have a copy of the user stack. */
bool capture_plan_can_copy_stacks(void);

/* The system call. The descriptor is closed on exec. */
int perf_event_open(const struct perf_event_attr *attr, int32_t thread, int32_t cpu, int leader_fd);
