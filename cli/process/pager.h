/* Runs the user's pager as a child process that reads our output from a pipe. */
#pragma once

#include <sys/types.h>

/* A zeroed pager is not running. */
struct pager {
	pid_t pid;
	int fd; /* the write end of the pipe */
};

/*
 * Starts $PERF_PAGER, $PAGER or less, and ignores SIGINT from then on. `pid` stays 0 if the user
 * wants no pager or none can be started.
 */
void pager_start(struct pager *pager);
/* Closes the pipe and waits for the user to quit the pager, if one is running. */
void pager_finish(struct pager *pager);
