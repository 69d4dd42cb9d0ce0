/*
 * Follows one log of a JIT compiler as it grows, and turns what is new into records. Each says
 * between which two looks its data was written.
 *
 * Anyone may have put anything at the log's name, and the recorder may be root. So only a regular
 * file with one link is read, that belongs to root or the process's user, and of that only what has
 * the form of a log.
 */
#pragma once

#include <sys/stat.h>

#include "base/notifier.h"
#include "recording/jit_record.h"

/* One state of one file. */
struct file_state {
	dev_t device;
	ino_t inode;
	uint64_t size, modified;
};

/* What the tails of one recorder share. Set the first four, and zero the rest. */
struct log_tail_context {
	clockid_t clock;
	const struct notifier *notifier;
	uint64_t bytes_left;
	size_t descriptors_left;

	struct text out; /* records */
	struct text read, lines;
	uint64_t last_growth; /* of any log */
	size_t losses;

	/* How the latest programs to end left their logs, which a successor may find. */
	struct file_state abandoned[32];
	size_t abandoned_count;
};

/* Who writes a log. Times are times of day. */
struct log_writer {
	int32_t pid;
	uint64_t moment; /* as in a jit_record */
	uint32_t user;
	uint64_t began, ended; /* UINT64_MAX while it runs */
	int directories[LOG_KIND_COUNT];
};

/* Set `kind` and `name`, and zero the rest. */
struct log_tail {
	enum jit_log_kind kind;
	char *name; /* in its directory; NULL if there is no log to follow */

	bool is_open, is_lost;
	bool is_refused; /* for its owner, at the last look */
	int fd;
	struct file_state seen; /* all of which was dealt with */
	struct file_state current;

	uint64_t offset;      /* of the first byte that has not been taken */
	uint64_t fingerprint; /* of the bytes before it, which shows whether they were rewritten */
	uint64_t bytes_kept;
	uint64_t since;	     /* what has not been taken was written after this time */
	uint64_t last_since; /* the same for what was taken last */
	bool is_unsettled;   /* the writer holds something back, so `since` cannot advance */
};

/* `is_last`: it takes all that is there, with an unfinished line. */
MUST_CHECK struct error *log_tail_poll(struct log_tail *tail, struct log_tail_context *context,
				       const struct log_writer *writer, bool is_last);
/* Stops following it, and says why in the recording and to the user. */
void log_tail_give_up(struct log_tail *tail, struct log_tail_context *context,
		      const struct log_writer *writer, const char *reason);
void log_tail_close(struct log_tail *tail, struct log_tail_context *context);
void log_tail_context_free(struct log_tail_context *context);
