/*
 * The paths of the cgroups whose ids samples carry, and the cgroup namespaces of threads. The
 * sequencer adds them while workers look them up. A sample sees only the paths that were added
 * before it, so no answer depends on timing.
 */
#pragma once

#include "base/arena.h"
#include "base/shared_table.h"
#include "resolve/resolved_sample.h"

/* A zeroed struct is empty. */
struct cgroups {
	struct shared_table by_id, namespaces_by_tid;
	struct arena arena;
};

/* Takes a CGROUP or NAMESPACES record. `sequence` is that of the next sample. */
MUST_CHECK struct error *cgroups_add(struct cgroups *cgroups, const struct record *record,
				     uint64_t sequence);
/* Returns NULL if the sample has no cgroup, or no record has named it. */
const char *cgroups_path_of(const struct cgroups *cgroups, const struct resolved_sample *sample);
/* Returns "DEVICE/INODE", or NULL if no record has given the thread's namespaces. */
const char *cgroups_namespace_of(const struct cgroups *cgroups,
				 const struct resolved_sample *sample);
void cgroups_free(struct cgroups *cgroups);
