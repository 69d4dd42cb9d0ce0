/*
 * The options of a capture: what to sample, where and how. Zeroed options sample the default event
 * on this process.
 */
#pragma once

#include <time.h>

#include "base/error.h"
#include "base/notifier.h"

/* The lists are as the user types them, such as "12,34" and "0,2-3", or NULL if not given. */
struct capture_target {
	const char *pids; /* with all their threads */
	const char *tids;
	const char *cpus; /* without pids or tids, all that runs on these CPUs */
	bool all_cpus;
	/*
	 * A child that has yet to call exec. If no other target is given, this child is the target,
	 * and sampling starts with its exec.
	 */
	int32_t command_pid;
};

enum call_graph {
	CALL_GRAPH_NONE,
	CALL_GRAPH_FRAME_POINTERS,
	CALL_GRAPH_DWARF,
};

/* One -e, with the flags that follow it. */
struct capture_event {
	const char *list;
	const char *filter; /* for the kernel; or NULL */
	bool excludes_self;
	bool has_every_hit; /* whatever the rate of the others */
};

struct capture_options {
	struct capture_target target;
	const struct capture_event *events;
	size_t event_count;

	uint64_t frequency, period; /* at most one of them */
	enum call_graph call_graph;
	uint32_t stack_size; /* bytes copied for CALL_GRAPH_DWARF; 0 for as many as possible */
	uint16_t max_stack;  /* frames that the kernel walks */
	uint32_t ring_pages; /* for each CPU; rounded up to a power of two */

	bool all_user, all_kernel;
	bool data_addresses; /* also records data maps, to resolve the addresses */
	bool sample_cpu;     /* implied by a CPU target */
	bool switch_events, off_cpu;
	bool no_inherit;      /* leave out the target's new threads and children */
	bool wants_build_ids; /* in map records, where the kernel can safely give them */
	bool has_clock;	      /* if false, the clock is CLOCK_MONOTONIC */
	clockid_t clock;

	/* Setting `guestmount`, `guest_kallsyms` or `guest_modules` implies `guest`. */
	bool guest;
	const char *guestmount, *guest_kallsyms, *guest_modules;
	bool no_host;

	const struct notifier *notifier;
};

enum {
	MAX_STACK_SIZE = UINT16_MAX - 7 /* the kernel's limit on a stack copy */
};

/* Such copies are too large to keep, so a recorder unwinds them. */
static inline bool capture_copies_whole_stacks(const struct capture_options *options)
{
	return options->call_graph == CALL_GRAPH_DWARF && !options->stack_size;
}

/* Parses --call-graph: "fp", "fp,DEPTH", "dwarf" or "dwarf,SIZE". */
MUST_CHECK struct error *capture_parse_call_graph(const char *text,
						  struct capture_options *options);
/* Parses -m: a number of pages such as "128", or a size such as "512K" or "4M". */
MUST_CHECK struct error *capture_parse_ring_size(const char *text, struct capture_options *options);
/* Parses -k: a clock's name, such as "mono", "monotonic_raw" or "boottime", or its number. */
MUST_CHECK struct error *capture_parse_clock(const char *text, struct capture_options *options);
/* Parses -F: a number, or "max". */
MUST_CHECK struct error *capture_parse_frequency(const char *text, struct capture_options *options);
MUST_CHECK struct error *capture_parse_period(const char *text, struct capture_options *options);
