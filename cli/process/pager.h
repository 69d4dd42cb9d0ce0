/* The user's pager, as a child process that reads from a pipe. */
#pragma once

#include <sys/types.h>

/* A zeroed one is not running. */
struct pager {
	pid_t pid;
	int fd;
};

/* Leaves it zeroed if the user wants none, or none can be started. */
void pager_start(struct pager *pager);
/* Waits until the user leaves it. */
void pager_finish(struct pager *pager);
