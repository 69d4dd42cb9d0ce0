/*
 * Watches one run of a program that generates code: finds its user and the directories of its logs,
 * polls the logs, and notices when it has ended.
 */
#pragma once

#include "object/jit/process_status.h"
#include "record/jit/tail.h"

/* State that all watches of one recorder share. */
struct jit_watch_context {
	struct log_tail_context tails;
	int own_tmp; /* our own /tmp, which most processes share, or -1 */
	struct stat own_tmp_status;

	/*
	 * Caches one parent's status, since a shell may have started many processes that are gone
	 * by now. Zero the pid before each pass.
	 */
	int32_t known_parent_pid;
	struct process_status known_parent;
};

/* What the records tell of a process's start. Times are by the recording's clock, or 0. */
struct jit_process_start {
	int32_t pid, parent_pid;
	uint64_t moment;       /* the time of the first sign that it generates code */
	uint64_t earliest_log; /* its fork, or the exec that ended an earlier such program */
	uint64_t first_seen; /* replaces `earliest_log` if that is 0 and /proc lacks the process */
};

struct jit_watch {
	struct log_writer writer;
	struct log_tail tails[LOG_KIND_COUNT];
	struct process_status process;
	int32_t parent_pid;

	uint64_t last_exit; /* of any of its threads */
	bool has_lost_leader;
	bool must_find_tmp; /* it may have changed its root or its mounts */
	bool is_gone;
	uint64_t next_check; /* when to check next whether it still runs */
};

MUST_CHECK struct error *jit_watch_begin(struct jit_watch *watch, struct jit_watch_context *context,
					 struct jit_process_start start);
/* Starts following a jitdump. `path` is as the process sees it. */
MUST_CHECK struct error *jit_watch_add_dump(struct jit_watch *watch,
					    struct jit_watch_context *context, const char *path);

/* Polls the logs. Sets `is_over` once the program has ended and they have been read to the end. */
MUST_CHECK struct error *jit_watch_poll(struct jit_watch *watch, struct jit_watch_context *context,
					bool is_last, bool *is_over);
/* Polls the logs for the last time, for a program that is known to have ended by `time`. */
MUST_CHECK struct error *jit_watch_end(struct jit_watch *watch, struct jit_watch_context *context,
				       uint64_t time);
void jit_watch_free(struct jit_watch *watch, struct jit_watch_context *context);
