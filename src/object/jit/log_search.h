/* Finds and judges the logs of one JIT object: those in the recording, and those on disk. */
#pragma once

#include "object/jit/jit_program.h"

#define PERF_MAP_KIND "perf map"
#define EMPTY_LOG_REASON "it is empty: the runtime has written no code to it"
#define BUFFERED_LOG_REMEDY "let the process exit normally, since a runtime may buffer its log"

enum log_source {
	KEPT_JITDUMP,
	JITDUMP_ON_DISK,
	KEPT_PERF_MAP,
	PERF_MAP_ON_DISK,
	LOG_SOURCE_COUNT
};

static inline enum log_source kept_source(enum jit_log_kind kind)
{
	return kind == LOG_JITDUMP ? KEPT_JITDUMP : KEPT_PERF_MAP;
}

static inline enum log_source disk_source(enum jit_log_kind kind)
{
	return kind == LOG_JITDUMP ? JITDUMP_ON_DISK : PERF_MAP_ON_DISK;
}

/* A zeroed search has found nothing yet. */
struct log_search {
	struct once searched[LOG_SOURCE_COUNT];
	struct jit_log *logs[LOG_SOURCE_COUNT];
};

/* Yields NULL if there is no acceptable log, or none yet. Safe from any thread. */
MUST_CHECK struct error *log_search_get(struct log_search *search, struct object *object,
					const struct kept_program *program, enum log_source source,
					const struct jit_log **log);
void log_search_free(struct log_search *search);
