/*
 * Follows one log of a JIT compiler as it grows, and turns new data into records. Each record says
 * between which two polls its data was written.
 *
 * Anyone may have put anything at the log's path, and the recorder may be root. So a file is read
 * only if it is regular, has one link, and belongs to root or to the process's user. Only data that
 * has the form of a log is recorded.
 */
#pragma once

#include <sys/stat.h>

#include "base/notifier.h"
#include "capture/event_clock.h"
#include "recording/jit_record.h"

/* Identifies a file and one version of its contents. */
struct file_state {
	dev_t device;
	ino_t inode;
	uint64_t size, modified;
};

/*
 * State that all tails of one recorder share. Set `clock`, `notifier`, `bytes_left` and
 * `descriptors_left`, and zero the other members.
 */
struct log_tail_context {
	struct event_clock clock;
	const struct notifier *notifier;
	uint64_t bytes_left;
	size_t descriptors_left;

	struct text out; /* the JIT records of the current poll */
	struct text read, lines;
	uint64_t last_growth; /* when any log last grew */
	size_t losses;

	/* The final states of the latest finished logs, so that no later process adopts one. */
	struct file_state abandoned[32];
	size_t abandoned_count;
};

/* The process that writes a log. `began` and `ended` are times of day. */
struct log_writer {
	int32_t pid;
	uint64_t moment; /* as in a jit_record */
	uint32_t user;
	uint64_t began, ended; /* `ended` is UINT64_MAX while it runs */
	int directories[LOG_KIND_COUNT];
};

/* Set `kind` and `name`, and zero the other members. */
struct log_tail {
	enum jit_log_kind kind;
	char *name; /* in its directory; NULL if there is no log to follow */

	bool is_open, is_lost;
	bool is_refused; /* the last poll found a file that is not to be trusted */
	int fd;
	struct file_state seen; /* the latest state that was read completely */
	struct file_state current;

	uint64_t offset;      /* of the first byte that has not been taken */
	uint64_t fingerprint; /* of the bytes before it, which shows whether they were rewritten */
	uint64_t bytes_kept;
	uint64_t since;	     /* what has not been taken was written after this time */
	uint64_t last_since; /* what `since` was for the data that was taken last */
	bool is_unsettled;   /* the writer may be buffering, so `since` cannot advance */
};

/*
 * Appends records for the log's new data to `context->out`. With `is_last` it takes all that is
 * there, even an unfinished line.
 */
MUST_CHECK struct error *log_tail_poll(struct log_tail *tail, struct log_tail_context *context,
				       const struct log_writer *writer, bool is_last);
/* Stops following the log, writes a JIT_LOST record, and gives the user the reason. */
void log_tail_give_up(struct log_tail *tail, struct log_tail_context *context,
		      const struct log_writer *writer, const char *reason);
void log_tail_close(struct log_tail *tail, struct log_tail_context *context);
void log_tail_context_free(struct log_tail_context *context);
