/*
 * The options of a capture: what to sample, where and how. Zeroed options sample the default event
 * on this process.
 */
#pragma once

#include <time.h>

#include "base/error.h"
#include "base/notifier.h"
#include "capture/sample_options.h"

struct probe_finder;

/* The lists are as the user types them, such as "12,34" and "0,2-3", or NULL if not given. */
struct capture_target {
	const char *pids; /* with all their threads */
	const char *tids;
	const char *user;   /* a name or a number; stands for the pids of this user's processes */
	bool with_children; /* the processes stand for their living descendants too */
	const char *cpus;   /* without pids or tids, all that runs on these CPUs */
	bool all_cpus;
	/*
	 * A child that has yet to call exec. If no other target is given, this child is the target,
	 * and sampling starts with its exec.
	 */
	int32_t command_pid;
};

static inline bool capture_target_is_of_threads(const struct capture_target *target)
{
	return target->pids || target->tids || target->user;
}

/* One -e, with the flags that follow it. */
struct capture_event {
	const char *list;
	const char *filter; /* for the kernel; or NULL */
	bool excludes_self;
	bool has_every_hit;   /* whatever the rate of the others */
	bool follows_cgroups; /* -G stood between it and an earlier event */
};

struct capture_options {
	struct capture_target target;
	const struct capture_event *events;
	size_t event_count;
	const struct probe_finder *probe_finder; /* NULL if probes cannot be named */
	const char *cgroups; /* see cgroup_of_event(); the target must be of CPUs */

	struct sample_options sample;
	uint32_t ring_pages; /* for each CPU; rounded up to a power of two */

	bool all_user, all_kernel;
	bool sample_cpu; /* implied by a CPU target */
	bool switch_events, off_cpu;
	bool all_cgroups, namespaces;
	bool is_switchable;   /* the events may be turned off and on; see capture_enable() */
	bool starts_disabled; /* only if `is_switchable` */
	bool omits_totals;    /* of lost samples, since they would be of more than one file */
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

/* Parses -m: a number of pages such as "128", or a size such as "512K" or "4M". */
MUST_CHECK struct error *capture_parse_ring_size(const char *text, struct capture_options *options);
/* Parses -k: a clock's name, such as "mono", "monotonic_raw" or "boottime", or its number. */
MUST_CHECK struct error *capture_parse_clock(const char *text, struct capture_options *options);
