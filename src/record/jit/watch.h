/* One run of a program that generates code: who it is, where its logs are, and if it has ended. */
#pragma once

#include "object/jit/process_status.h"
#include "record/jit/tail.h"

/* What the watches of one recorder share. */
struct jit_watch_context {
	struct log_tail_context tails;
	int own_tmp; /* the directory that most of them use; -1 if there is none */
	struct stat own_tmp_status;

	/* A shell may have started many that have gone by now. Zero the pid before each pass. */
	int32_t known_parent_pid;
	struct process_status known_parent;
};

/* Times are by the recording's clock, and 0 if not known. */
struct jit_process_start {
	int32_t pid, parent_pid;
	uint64_t moment;       /* of the record that showed it to have generated code */
	uint64_t earliest_log; /* its fork, or the exec that ended an earlier such program */
	uint64_t first_seen;   /* stands in for that if /proc cannot */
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
	uint64_t next_check; /* of whether it still runs */
};

MUST_CHECK struct error *jit_watch_begin(struct jit_watch *watch, struct jit_watch_context *context,
					 struct jit_process_start start);
/* `path` is as the process sees it. */
MUST_CHECK struct error *jit_watch_add_dump(struct jit_watch *watch,
					    struct jit_watch_context *context, const char *path);

/* Sets `is_over` once the program has ended, and its logs have had their last look. */
MUST_CHECK struct error *jit_watch_poll(struct jit_watch *watch, struct jit_watch_context *context,
					bool is_last, bool *is_over);
/* The last look, for a program that is known to have ended by `time`. */
MUST_CHECK struct error *jit_watch_end(struct jit_watch *watch, struct jit_watch_context *context,
				       uint64_t time);
void jit_watch_free(struct jit_watch *watch, struct jit_watch_context *context);
