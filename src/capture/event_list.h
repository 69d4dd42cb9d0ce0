/*
 * Parses the argument of -e, in perf's syntax, into event attributes:
 *
 *   cycles  L1-dcache-load-misses  r01c2  sched:sched_*  cpu/event=0x3c,inv/  msr/tsc/
 *   cycles:upp  cpu-clock/period=100000,name=slow/u  {cycles,instructions}:k
 */
#pragma once

#include <linux/perf_event.h>

#include "capture/pmu.h"
#include "capture/probe_event.h"
#include "capture/sample_options.h"
#include "capture/tracefs.h"
#include "capture/vendor_events.h"

/* A time that `stat` measures itself, and shows as an event. */
enum tool_event {
	TOOL_NONE,
	TOOL_DURATION,
	TOOL_USER_TIME,
	TOOL_SYSTEM_TIME,
};

/* The events of Intel's big cores that the kernel takes only in a certain group. */
enum event_role {
	ROLE_NONE,
	ROLE_SLOTS,
	ROLE_TOPDOWN_METRIC, /* is led by slots, and neither of them samples */
	ROLE_MEM_LOADS_AUX,
	ROLE_MEM_LOADS, /* follows mem-loads-aux, if it has data sources */
};

/* An event's own choices of what its samples hold, which outrank the sample_options. */
struct sample_terms {
	bool has_call_graph, has_branches;
	enum call_graph call_graph;
	uint32_t stack_size; /* unless 0 */
	uint16_t max_stack;  /* unless 0 */
	uint64_t branches;
	bool omits_time;
};

struct event_request {
	/* Only the type, the config, the modifiers and the event's own rate are set. */
	struct perf_event_attr attr;
	const char *name;
	size_t position;     /* among the named events; the copies for several PMUs share it */
	const char *pmu;     /* NULL for the kernel's choice */
	const char *cpus;    /* the CPUs that its PMU serves, or NULL for all */
	bool is_uncore;	     /* its PMU counts CPUs, and never threads */
	struct probe *probe; /* NULL unless it is a uprobe or a kprobe */
	struct event_measure measure;
	enum tool_event tool;
	enum event_role role;

	bool is_grouped;     /* it leads other events, or is a member */
	bool is_member;	     /* it belongs to the group of the previous request */
	bool is_weak;	     /* :W, so its group is broken up if it does not fit */
	bool reads_counters; /* :S, so a sample has the count of each event of its group */
	bool is_only_read;   /* by the samples of another event of its group */

	bool chose_modes;	  /* the user gave :u, :k or :h */
	bool chose_guest_or_host; /* the user gave :G or :H */
	bool wants_most_precision;
	bool chose_inherit; /* a term set `attr.inherit` */
	struct sample_terms terms;

	const char *filter; /* for the kernel; or NULL */
	bool excludes_self, follows_cgroups;
	bool is_system_wide; /* whatever the target */
	bool is_implied;     /* the user did not name it */
	uint32_t most_stack; /* the most bytes of stack to copy, if it is not 0 */

	/* Set by sample_fields_set(). */
	bool copies_whole_stacks; /* they are too large to keep, so a recorder unwinds them */
	unsigned caveats;

	/* Set by event_negotiate(). */
	unsigned concessions;
	const char *refusal; /* what the kernel would not have, if trial has shown that */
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
		.is_implied = true,
	};
}

/* A zeroed struct is empty. */
struct event_list {
	const char *root; /* of sysfs and tracefs, as for file_open() */
	bool is_for_counting;
	VEC(struct event_request) requests;
	size_t named_count;
	struct pmus pmus;		   /* read when an event first needs them */
	struct vendor_events vendor;	   /* loaded when a name is nothing else */
	struct tracefs_events tracepoints; /* the requests that are tracepoints */
	struct tracefs tracefs;		   /* open if there are tracepoints */
	struct probe_set probes;
	struct arena arena;
};

/* Appends the events of one -e. */
MUST_CHECK struct error *event_list_parse(struct event_list *list, const char *text);
MUST_CHECK struct error *event_list_load_vendor(struct event_list *list);
void event_list_free(struct event_list *list);
