/* Opens the events of a stat_plan on its threads or CPUs, starts and stops them, and reads them. */
#pragma once

#include "stat/plan.h"

/* One descriptor. Those of a group follow their leader. */
struct counter_descriptor {
	int fd;
	uint32_t counter;	     /* the index of the one that it adds to */
	uint32_t group_size;	     /* 0 for a member */
	const struct probe *relayed; /* if set, its relay has the count */
	int32_t cpu;
	bool is_read_as_group;
	bool has_times; /* of the sites of one probe, only the first adds its times */
	bool awaits_exec;
	struct stat_reading last;
};

/* A zeroed struct is closed. An open one must not move. */
struct stat_counters {
	struct stat_plan plan;
	struct stat_readings readings;
	VEC(struct counter_descriptor) descriptors;
	uint64_t on_since;    /* CLOCK_MONOTONIC, or 0 while they are off */
	size_t ended_threads; /* how many of the first threads are known to have ended */
};

/* Opens the counters disabled. Close them even after a failure. */
MUST_CHECK struct error *stat_counters_open(const struct stat_options *options,
					    struct stat_counters *counters);
void stat_counters_close(struct stat_counters *counters);

/*
 * These move the counters to another run of the command, and do nothing for any other target. Let
 * go before the fork: if the child were the last to close a descriptor, that work would be counted.
 */
void stat_counters_let_go(struct stat_counters *counters);
MUST_CHECK struct error *stat_counters_follow(struct stat_counters *counters, int32_t command_pid);

/* Starts or stops the events of this name, or all for NULL. A command's wait for its exec. */
MUST_CHECK struct error *stat_counters_switch(struct stat_counters *counters, const char *event,
					      bool is_on);

/* Brings the readings up to date. */
MUST_CHECK struct error *stat_counters_read(struct stat_counters *counters);
/* Adds the CPU times of the counted command, once it has ended. */
void stat_counters_add_usage(struct stat_counters *counters, uint64_t user, uint64_t system);

/* Whether the processes or threads that the user named have all ended. */
bool stat_counters_target_has_ended(struct stat_counters *counters);
