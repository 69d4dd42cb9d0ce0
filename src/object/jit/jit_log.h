/*
 * One of a JIT compiler's logs, found, judged and parsed. While the process is being watched
 * live, the log grows, and is read again from time to time.
 */
#pragma once

#include "base/file.h"
#include "object/jit/jitdump.h"

enum jit_log_kind {
	LOG_JITDUMP,
	LOG_PERF_MAP,
	LOG_KIND_COUNT
};

/* The log as it was at one reading. It is immutable, and lasts as long as the object. */
struct jit_reading {
	const char *path; /* printable */
	struct code_history history;
	enum arch arch;
	bool is_timed; /* its times can be compared with the recording's */

	struct contents contents;
	struct arena arena;
	struct jit_reading *older;
};

/* A zeroed one has not been read yet. */
struct jit_log {
	pthread_mutex_t lock;
	_Atomic(struct jit_reading *) latest;
	_Atomic uint64_t due; /* when to look again, in milliseconds */
	uint64_t first_look;
};

/* Yields NULL if there is no acceptable log. */
MUST_CHECK struct error *jit_log_read(struct object *object, enum jit_log_kind kind,
				      struct jit_log *log, const struct jit_reading **reading);
void jit_log_free(struct jit_log *log);
