/*
 * Gives a path to each cgroup that a sample names. The kernel announces a new cgroup only to the
 * events of the thread that makes it. An id is never reused, so the path can be looked up later.
 */
#pragma once

#include "capture/cgroup.h"
#include "capture/synthesize.h"

/* A zeroed watch knows no cgroup. */
struct cgroup_watch {
	struct table known; /* the ids that have a record, or have been looked for */
	VEC(uint64_t) unknown;
	uint64_t earliest; /* of the samples in those */
};

/* Takes each record of the rings. */
MUST_CHECK struct error *cgroup_watch_see(struct cgroup_watch *watch, const struct record *record);
/* Synthesizes the paths of all cgroups that have none yet. */
MUST_CHECK struct error *cgroup_watch_list(struct cgroup_watch *watch, struct synthesizer to);
/* Does so if a sample has named such a cgroup. Call it after each pass over the rings. */
MUST_CHECK struct error *cgroup_watch_update(struct cgroup_watch *watch, struct synthesizer to);
void cgroup_watch_free(struct cgroup_watch *watch);
