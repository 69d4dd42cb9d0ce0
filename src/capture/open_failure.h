/* Why the kernel refused an event, and what the user can do about it. */
#pragma once

#include <linux/perf_event.h>

#include "base/error.h"

/* What decides whether this process may sample. */
struct perf_permissions {
	int paranoid;	    /* kernel.perf_event_paranoid */
	bool is_privileged; /* by CAP_PERFMON or CAP_SYS_ADMIN */
	bool is_filtered;   /* by seccomp, so that even a harmless event is refused */
};

struct perf_permissions perf_permissions_read(void);

/* One failed call of perf_event_open(). */
struct open_failure {
	int errnum;
	const char *name;
	const struct perf_event_attr *attr;
	int32_t thread; /* -1 for all that runs on a CPU */
};

/* Always an ERROR_SYSTEM. */
MUST_CHECK struct error *open_failure_explain(const struct open_failure *failure,
					      const struct perf_permissions *permissions);

/* For a failed mmap() of a ring buffer. */
MUST_CHECK struct error *ring_failure_explain(int errnum, size_t pages, size_t rings);
