/*
 * Decides what `stat` counts, and where. Each event is opened once as a test. One that this machine
 * lacks stays in the readings as not supported, and its group goes on without it.
 */
#pragma once

#include "capture/cgroup.h"
#include "capture/target.h"
#include "stat/readings.h"

struct stat_options {
	struct capture_options capture; /* its target, events, cgroups, modes and inheritance */
	unsigned detail;		/* how many times -d was given */
	bool counts_nothing;
	const char *command;	  /* the program that the target's `command_pid` is about to run */
	const char *each_cgroup;  /* names or patterns of cgroups that each get all the events */
	const char *kind_of_core; /* leaves out the events of the other kinds */

	enum place_kind places;
	unsigned cache_level; /* 0 for the last */
	bool is_stored;	      /* the readings go into a recording */
};

/* How to open one of the readings' events. */
struct planned_event {
	struct event_request *request; /* NULL if it takes no descriptor */
	int cgroup_fd;
};

struct stat_plan {
	struct stat_options options;
	struct resolved_target target;
	struct event_list events; /* those that the kernel accepts */
	struct cgroup_list cgroups;
	VEC(struct planned_event) list;
};

/* Sets the events, CPUs and topology of `readings`. Free the plan even after a failure. */
MUST_CHECK struct error *stat_plan_make(const struct stat_options *options, struct stat_plan *plan,
					struct stat_readings *readings);
void stat_plan_free(struct stat_plan *plan);
