/* Wraps perf_event_open(). Every event is opened through this file. */
#pragma once

#include "capture/event_list.h"

/* Where an event counts. */
struct event_place {
	int32_t thread; /* -1 for all that runs on the CPU */
	int32_t cpu;	/* -1 for wherever the thread runs */
	int cgroup_fd;	/* unless 0, only the threads of this cgroup count, and `thread` is -1 */
};

/* Whether its descriptors only take the hits that a relay hands them: see probe_relay.h. */
static inline bool event_request_is_relayed(const struct event_request *request)
{
	return request->probe && request->probe->relay.events_fd;
}

/* How many descriptors the event takes in one place. Their counts add up to its own. */
static inline size_t event_request_site_count(const struct event_request *request)
{
	return request->probe && !event_request_is_relayed(request) ? request->probe->sites.count
								    : 1;
}

/* Returns a descriptor that is closed on exec, or -1 with errno set. `leader_fd` may be -1. */
int event_request_open(const struct event_request *request, size_t site, struct event_place place,
		       int leader_fd);

/* Opens one site of a probe. Unless `program_fd` is 0, that BPF program takes each hit first. */
int probe_site_open(struct perf_event_attr attr, const struct probe *probe,
		    const struct probe_site *site, struct event_place place, int leader_fd,
		    int program_fd);

/* Opens bare attributes, and otherwise acts as event_request_open(). */
int perf_event_open(const struct perf_event_attr *attr, int32_t thread, int32_t cpu, int leader_fd);
bool perf_event_can_open(const struct perf_event_attr *attr, int32_t thread, int32_t cpu);

/* Whether the kernel is new enough for these settings, tried on an event that counts nothing. */
bool perf_event_is_known(struct perf_event_attr attr);
