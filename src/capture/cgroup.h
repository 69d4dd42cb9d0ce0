/* Finds cgroups in the hierarchy that has the perf_event controller, of version 1 or 2. */
#pragma once

#include "base/text.h"
#include "base/vec.h"
#include "capture/event_list.h"

struct open_cgroup {
	char *name; /* as the user gave it */
	int fd;	    /* for struct event_place; 0 for an empty name, which means any cgroup */
};

/* A zeroed struct is empty. */
struct cgroup_list {
	VEC(struct open_cgroup) list;
};

/*
 * Opens the cgroups of a list such as "a,b/c,,d". A name is a path from the hierarchy's root, as in
 * /proc/PID/cgroup, or else that of its directory.
 */
MUST_CHECK struct error *cgroup_list_open(const char *names, struct cgroup_list *cgroups);
void cgroup_list_close(struct cgroup_list *cgroups);

/* Fails if there are more cgroups than events. */
MUST_CHECK struct error *cgroup_list_check(const struct cgroup_list *cgroups, size_t event_count);
/*
 * Returns an event's cgroup, or NULL. They go with the events in order. A lone one goes with all
 * but those that follow it on the command line.
 */
const struct open_cgroup *cgroup_of_event(const struct cgroup_list *cgroups,
					  const struct event_request *event);

struct cgroup_visitor {
	struct error *(*visit)(struct cgroup_visitor *visitor, uint64_t id, const char *path);
};

/* Visits each cgroup that exists, with the id that samples give it and its path from the root. */
MUST_CHECK struct error *cgroups_visit(struct cgroup_visitor *visitor);
