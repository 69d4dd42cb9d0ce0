/*
 * The contents of one perf map or jitdump. It is read from a file at once, or grows by the pieces
 * that a recording kept; those are parsed when they are first needed.
 */
#pragma once

#include "base/file.h"
#include "base/lock.h"
#include "format/jit/jitdump.h"
#include "recording/jit_record.h"

struct jit_log {
	enum jit_log_kind kind;
	const char *path;    /* printable */
	uint64_t size;	     /* in bytes */
	struct bytes header; /* of a jitdump; it tells this dump from any other */

	/* These are up to date after jit_log_catch_up(). */
	struct code_history history;
	enum arch arch;
	bool is_timed;	  /* its times can be compared with the recording's */
	bool gives_rules; /* it has shown that its runtime's code may have unwind rules */

	pthread_mutex_t lock;
	atomic_bool is_behind;
	bool has_failed; /* memory ran out in the middle of parsing */
	struct text unparsed;
	VEC(struct log_piece) pieces; /* for a perf map: the parts of `unparsed` */
	VEC(struct contents) parsed;
	struct jitdump_parser dump;
	struct arena arena;
};

/* `has_monotonic_times` says whether the recording's clock is CLOCK_MONOTONIC. */
MUST_CHECK struct error *jit_log_create(enum jit_log_kind kind, const char *path,
					bool has_monotonic_times, struct jit_log **log);
void jit_log_destroy(struct jit_log *log);
DEFINE_AUTO(jit_log_destroy, struct jit_log)

/* Fills a new log from a file. It fails if nothing in the file has the right format. */
MUST_CHECK struct error *jit_log_read(struct jit_log *log, const struct file *file, bool may_map);

/* Appends a copy of a piece of the log, unparsed. No other thread may be using the log. */
MUST_CHECK struct error *jit_log_append(struct jit_log *log, struct bytes data,
					struct time_window written);
/* Parses what has been appended since the last call. Safe from any thread. */
MUST_CHECK struct error *jit_log_catch_up(struct jit_log *log);
