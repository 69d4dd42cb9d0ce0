/*
 * What -e asks for, in perf's syntax:
 *
 *   cycles  L1-dcache-load-misses  r01c2  sched:sched_*  cpu/event=0x3c,inv/  msr/tsc/
 *   cycles:upp  cpu-clock/period=100000,name=slow/u  {cycles,instructions}:k
 */
#pragma once

#include <linux/perf_event.h>

#include "capture/pmu.h"
#include "capture/tracefs.h"

struct event_request {
	/* What names the event, its modifiers, and a period or frequency if it has its own. */
	struct perf_event_attr attr;
	const char *name;
	const char *cpus;	  /* the only ones that its PMU serves, or NULL */
	bool is_member;		  /* of the group of the request before it */
	bool chose_modes;	  /* by :u, :k or :h */
	bool chose_guest_or_host; /* by :G or :H */
	bool wants_most_precision;
};

/*
 * Before Linux 6.6, Arm's PMUs refuse a generic event that names its PMU. This leaves the choice to
 * the CPU that the event is opened on. False if it named none.
 */
bool event_request_unbind(struct event_request *request);

/* A zeroed one is empty. */
struct event_list {
	const char *root; /* of sysfs and tracefs, as for file_open() */
	VEC(struct event_request) requests;
	struct pmus pmus;		   /* once an event has needed them */
	struct tracefs_events tracepoints; /* among the requests */
	struct tracefs tracefs;		   /* open if there are any */
	struct arena arena;
};

/* Appends the events of one -e. */
MUST_CHECK struct error *event_list_parse(struct event_list *list, const char *text);
void event_list_free(struct event_list *list);
