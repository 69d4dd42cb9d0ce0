/*
 * What `stat` knows at one moment: its events, where they count, and what each counter has reached.
 * Live counters and a recording both fill this in, and all output is made from it.
 *
 * Counts and times only grow, even from one run of a command to the next. So an interval and a run
 * are both the difference between two readings.
 */
#pragma once

#include "capture/event_list.h"
#include "stat/topology.h"

enum {
	ANY_CPU = -1
};

struct counted_event {
	const char *name;   /* safe to print, like the next two */
	const char *cgroup; /* or NULL */
	const char *pmu;    /* or NULL */
	struct perf_event_attr attr;
	struct event_measure measure;
	enum tool_event tool;
	size_t leader; /* the index of its group's first event */
	struct number_set
		cpus; /* those that it counts on, or ANY_CPU alone if it follows threads */
	bool is_uncore, is_of_kind_of_core;
	bool is_supported; /* if not, it has no counters */
};

struct counted_thread {
	int32_t id;
	char name[16]; /* untrusted */
};

struct stat_reading {
	uint64_t value;
	uint64_t enabled, running; /* nanoseconds; they differ if it had to share the hardware */
};

/* One event on one CPU or in one thread. */
struct stat_counter {
	uint32_t event, thread; /* indexes */
	int32_t cpu;
	bool is_unreadable; /* the last reading failed, so `reading` is an older one */
	struct stat_reading reading;
};

/* Nanoseconds. */
struct run_times {
	uint64_t elapsed;      /* while the counters were on */
	uint64_t user, system; /* of the command */
};

/* A zeroed struct is empty. */
struct stat_readings {
	VEC(struct counted_event) events;
	VEC(struct counted_thread) threads; /* ANY_THREAD alone if whole CPUs are counted */
	struct number_set cpus;		    /* ANY_CPU alone if threads are counted */
	struct cpu_topology topology;	    /* empty unless it is needed */
	VEC(struct stat_counter) counters;
	struct run_times times;
	bool has_cpu_times; /* `times.user` and `times.system` are known and up to date */
	struct arena arena;
};

static inline bool is_any_cpu(const struct number_set *cpus)
{
	return number_set_contains(cpus, ANY_CPU);
}

/* Whether the event counts the nanoseconds that threads or CPUs run. */
static inline bool counted_event_is_clock(const struct counted_event *event)
{
	return event->attr.type == PERF_TYPE_SOFTWARE &&
	       (event->attr.config == PERF_COUNT_SW_CPU_CLOCK ||
		event->attr.config == PERF_COUNT_SW_TASK_CLOCK);
}

static inline void stat_readings_free(struct stat_readings *readings)
{
	vec_for_each(event, &readings->events)
		vec_free(&event->cpus);
	vec_free(&readings->events);
	vec_free(&readings->threads);
	vec_free(&readings->cpus);
	vec_free(&readings->topology);
	vec_free(&readings->counters);
	arena_free(&readings->arena);
}
