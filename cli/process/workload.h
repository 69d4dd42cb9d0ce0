/* The command that is recorded: a child that waits to call exec until its events are open. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* A zeroed one is no command. */
struct workload {
	const char *name;
	pid_t pid;   /* 0 once it has been reaped */
	int channel; /* 0 once it has been released */
	int status;  /* as a shell gives it, once it has been reaped */
};

/* `needs_stdout`: we do, so the command's standard output goes to standard error. */
MUST_CHECK struct error *workload_fork(char **command, bool needs_stdout,
				       struct workload *workload);
/* Lets it call exec, and tells whether that worked. */
MUST_CHECK struct error *workload_release(struct workload *workload);

/* Reaps it if so. */
bool workload_has_ended(struct workload *workload);
/* If this signal ends us from now on, the command gets SIGTERM first, so as not to outlive us. */
void workload_end_on_signal(const struct workload *workload, int number);
/* Gives it a moment to end by itself, then sends SIGTERM and waits. */
void workload_wait(struct workload *workload);
/* Ends it, released or not. Suits AUTO(). */
void workload_end(struct workload *workload);
