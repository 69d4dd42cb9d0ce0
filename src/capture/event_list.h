/*
 * Parses the argument of -e, in perf's syntax, into event attributes:
 *
 *   cycles  L1-dcache-load-misses  r01c2  sched:sched_*  cpu/event=0x3c,inv/  msr/tsc/
 *   cycles:upp  cpu-clock/period=100000,name=slow/u  {cycles,instructions}:k
 */
#pragma once

#include <linux/perf_event.h>

#include "capture/pmu.h"
#include "capture/tracefs.h"

struct event_request {
	/* Only the type, the config, the modifiers and the event's own rate are set. */
	struct perf_event_attr attr;
	const char *name;
	const char *cpus;	  /* the CPUs that its PMU serves, or NULL for all */
	bool is_member;		  /* it belongs to the group of the previous request */
	bool chose_modes;	  /* the user gave :u, :k or :h */
	bool chose_guest_or_host; /* the user gave :G or :H */
	bool wants_most_precision;

	const char *filter; /* for the kernel; or NULL */
	bool excludes_self;
	bool is_system_wide; /* whatever the target */
	uint32_t most_stack; /* the most bytes of stack to copy, if it is not 0 */
};

/* An event that counts nothing, and that anyone may open. */
static inline struct event_request event_request_dummy(const char *name)
{
	return (struct event_request){
		.attr = { .type = PERF_TYPE_SOFTWARE,
			  .config = PERF_COUNT_SW_DUMMY,
			  .sample_period = 1,
			  .exclude_kernel = true,
			  .exclude_hv = true },
		.name = name,
		.chose_modes = true,
		.chose_guest_or_host = true,
	};
}

/*
 * Removes the PMU from a generic event's config, so that the CPU it is opened on decides. Before
 * Linux 6.6, Arm's PMUs refuse a generic event that names its PMU. Returns false if it named none.
 */
bool event_request_unbind(struct event_request *request);

/* A zeroed struct is empty. */
struct event_list {
	const char *root; /* of sysfs and tracefs, as for file_open() */
	VEC(struct event_request) requests;
	struct pmus pmus;		   /* read when an event first needs them */
	struct tracefs_events tracepoints; /* the requests that are tracepoints */
	struct tracefs tracefs;		   /* open if there are tracepoints */
	struct arena arena;
};

/* Appends the events of one -e. */
MUST_CHECK struct error *event_list_parse(struct event_list *list, const char *text);
void event_list_free(struct event_list *list);
