/*
 * Opens the events of a capture_plan on each of its threads and CPUs, with one ring buffer for each
 * CPU, and starts and stops them.
 */
#pragma once

#include "capture/plan.h"
#include "capture/ring.h"
#include "recording/info.h"

/* One descriptor from perf_event_open(): one event on one thread and one CPU. */
struct counter_fd {
	int fd;
	const struct event *event;
};

struct cpu_counters {
	VEC(struct counter_fd) counters; /* all write to the ring of the first */
	size_t ended;			 /* how many leading counters have hung up */
	size_t of_target;		 /* how many leading counters are not `is_system_wide` */
	uint64_t lost, lost_early;	 /* see cpu_counters_take_lost() */
	struct ring ring;
};

/* A zeroed struct is closed. */
struct counter_set {
	VEC(struct cpu_counters) cpus; /* one for each online CPU; some may have no counters */
	size_t ring_size;	       /* of each CPU's, in bytes */
	const struct event *tracking_event;
};

/*
 * Opens the counters disabled, and adds the events and their ids to `info`. Close the set even
 * after a failure.
 */
MUST_CHECK struct error *counter_set_open(const struct capture_plan *plan,
					  const struct capture_options *options,
					  struct recording_info *info,
					  struct counter_set *counters);
void counter_set_close(struct counter_set *counters);

/* A zeroed choice is of all counters. */
struct counter_choice {
	const struct event *only; /* with its group; or NULL */
	bool spares_tracking;
	bool spares_exec; /* those with enable_on_exec are left for the exec to start */
};

/* Starts or stops counters. */
MUST_CHECK struct error *counter_set_switch(const struct counter_set *counters,
					    struct counter_choice choice, bool enables);

/*
 * Returns the CPU's first counter that has not hung up, or NULL. Polling any counter tells when the
 * CPU's ring is filling, but a counter hangs up once its thread and all that inherited it have
 * ended.
 */
const struct counter_fd *cpu_counter_to_poll(const struct cpu_counters *cpu);
/* Moves past the counters that have hung up. Call it when poll() reports a hang-up. */
void cpu_counters_skip_ended(struct cpu_counters *cpu);

/*
 * The kernel reports a loss with the next record that it writes, which may be much later or never.
 * Call this after a pass over the ring: it returns how many lost records are waiting like that.
 */
uint64_t cpu_counters_take_lost(struct cpu_counters *cpu);
/* Takes the count of a LOST record in the ring, and returns the part of it that is news. */
uint64_t cpu_counters_see_lost(struct cpu_counters *cpu, uint64_t count);

struct counter_reading {
	uint64_t count;
	uint64_t lost; /* records that the kernel dropped; 0 without PERF_FORMAT_LOST */
};

/* Adds up all the counters of an event. */
struct counter_reading counter_set_read(const struct counter_set *counters,
					const struct event *event);
