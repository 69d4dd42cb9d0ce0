/* The process that mapped an object, if it still runs here. We never enter its namespaces. */
#pragma once

#include "object/object.h"

struct live_process {
	char directory[sizeof("/proc/2147483647")];
	char root[sizeof("/proc/2147483647/root")]; /* its "/", for file_open() */
	bool is_alive;				    /* and ours to look at */
	bool is_contained;			    /* it has a "/" or mounts of its own */
	int32_t inner_pid; /* the one that it knows itself by, if it is alive */
};

/* Whether this machine's /proc may show them. */
bool processes_are_at_hand(const struct system *system);

/* A process that began after the recording was written has merely the same pid. */
MUST_CHECK struct error *process_find(const struct system *system, int32_t pid,
				      struct live_process *process);
