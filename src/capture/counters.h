/* A plan's events, open on each of its threads and CPUs, with one ring buffer for each CPU. */
#pragma once

#include "capture/plan.h"
#include "capture/ring.h"
#include "recording/info.h"

struct counter_fd {
	int fd;
	const struct event *event;
};

struct cpu_counters {
	VEC(struct counter_fd) counters; /* all write to the ring of the first */
	size_t ended;			 /* the first so many have hung up */
	struct ring ring;
};

/* A zeroed one is closed. */
struct counter_set {
	VEC(struct cpu_counters) cpus; /* one for each online CPU; some may have no counters */
	const struct event *tracking_event;
};

/* Opens them disabled, and adds the events and their ids to `info`. Close them either way. */
MUST_CHECK struct error *counter_set_open(const struct capture_plan *plan,
					  const struct capture_options *options,
					  struct recording_info *info,
					  struct counter_set *counters);
void counter_set_close(struct counter_set *counters);

enum counter_set_state {
	COUNTERS_OFF,
	COUNTERS_TRACKING, /* only the tracking_event runs */
	COUNTERS_ON,
};

/* Counters that start with a command's exec are left to it. */
MUST_CHECK struct error *counter_set_switch(const struct counter_set *counters,
					    enum counter_set_state state);

/*
 * Any counter of a CPU tells when its ring is filling, but hangs up when its thread and that
 * thread's heirs have ended. This is the first that has not, or NULL.
 */
const struct counter_fd *cpu_counter_to_poll(const struct cpu_counters *cpu);
/* After that one has hung up. */
void cpu_counters_skip_ended(struct cpu_counters *cpu);

/* The records of this event that the kernel has dropped, if it is new enough to say. */
uint64_t counter_set_lost(const struct counter_set *counters, const struct event *event);
