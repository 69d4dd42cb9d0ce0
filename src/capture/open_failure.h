/* Explains why the kernel refused to open an event, and what the user can do about it. */
#pragma once

#include <linux/perf_event.h>

#include "base/error.h"

/* The settings that decide whether this process may sample. */
struct perf_permissions {
	int paranoid;	    /* kernel.perf_event_paranoid */
	bool is_privileged; /* it has CAP_PERFMON or CAP_SYS_ADMIN */
	bool is_filtered;   /* seccomp blocks perf_event_open, even for a harmless event */
};

struct perf_permissions perf_permissions_read(void);

/* One failed call of perf_event_open(). */
struct open_failure {
	int errnum;
	const char *name;
	const struct perf_event_attr *attr;
	int32_t thread;	   /* -1 for all that runs on a CPU */
	const char *cause; /* an event_request's `refusal`, or NULL */
};

/* Returns an ERROR_SYSTEM whose message gives the likely cause and the remedy. */
MUST_CHECK struct error *open_failure_explain(const struct open_failure *failure,
					      const struct perf_permissions *permissions);

/* Calls open_failure_explain() with the permissions of this process. */
MUST_CHECK struct error *open_failure_error(struct open_failure failure);

/* Returns an error that explains a failed mmap() of `rings` buffers of `pages` each. */
MUST_CHECK struct error *ring_failure_explain(int errnum, size_t pages, size_t rings);
