/* Finds the process that mapped an object, if it still runs, without entering its namespaces. */
#pragma once

#include "object/object.h"

struct live_process {
	char directory[sizeof("/proc/2147483647")];
	char root[sizeof("/proc/2147483647/root")]; /* its "/", for file_open() */
	bool is_alive;				    /* it runs, and we are allowed to look at it */
	bool is_contained;			    /* it has a "/" or mounts of its own */
	int32_t inner_pid; /* its pid in its own namespace, if it is alive */
};

/* Whether this machine's /proc may show a system's processes: the host's, with no other root. */
bool processes_are_visible(const struct system *system);

/* Looks a pid up in /proc. A process that began after the recording does not count as alive. */
MUST_CHECK struct error *process_find(const struct system *system, int32_t pid,
				      struct live_process *process);
