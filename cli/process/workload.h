/*
 * The workload is the command that `record` runs. It is forked early, and waits on a socket before
 * it calls exec, so that its events can be opened first.
 */
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include "base/error.h"

/* A zeroed workload stands for a recording without a command. */
struct workload {
	const char *name;
	pid_t pid;	     /* 0 once the child has been reaped */
	int channel;	     /* the socket to the child; 0 once it has been released */
	bool is_held;	     /* by workload_stop_after_exec() */
	int status;	     /* the exit status as a shell gives it, once reaped */
	struct rusage usage; /* of the child and the children that it waited for, once reaped */
};

/*
 * Makes later commands start with the signal mask and the descriptor limit that this process has
 * now. A verb that forks after it has changed them calls this first.
 */
void workload_keep_inheritance(void);

/*
 * Forks the child, which waits for workload_release(). Set `needs_stdout` if the recording goes to
 * standard output; the command's own output then goes to standard error.
 */
MUST_CHECK struct error *workload_fork(char **command, bool needs_stdout,
				       struct workload *workload);
/* Lets the child call exec, but run none of the command until this thread releases it. */
MUST_CHECK struct error *workload_stop_after_exec(struct workload *workload);
/* Lets the child call exec. If exec fails, reaps the child and returns the cause. */
MUST_CHECK struct error *workload_release(struct workload *workload);

/* Returns whether the child has ended, and reaps it if so. Never blocks. */
bool workload_has_ended(struct workload *workload);
/* If signal `number` ends perfsym from now on, the child gets SIGTERM first. */
void workload_end_on_signal(const struct workload *workload, int number);
/* Gives the child two seconds to end by itself, then calls workload_end(). */
void workload_wait(struct workload *workload);
/* Sends the child SIGTERM and reaps it, whether or not it was released. Suits AUTO(). */
void workload_end(struct workload *workload);
