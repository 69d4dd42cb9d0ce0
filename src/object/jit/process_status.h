/* Reads from /proc the status of the process that has a pid now. */
#pragma once

#include "base/clock.h"
#include "base/error.h"

/* /proc gives a process's start in ticks of USER_HZ, which is 100. */
#define PROCESS_START_ERROR (10 * (uint64_t)NS_PER_MS)

struct process_status {
	bool exists;
	bool has_ended;	      /* it is a zombie, with no thread left running */
	bool is_mere_fork;    /* it has not called execve() since its fork */
	uint64_t stack_start; /* which execve() chooses at random; 0 if it is hidden from us */
	int32_t pid;	      /* differs from the id that was asked about if that is a thread's */
	int32_t inner_pid;    /* its pid in its own namespace */
	uint32_t user;	      /* who owns the files that it creates */
	uint64_t start_in_ticks; /* since boot; with the pid, it identifies the process */
	uint64_t began;		 /* its start as a time of day, up to a tick early */
};

MUST_CHECK struct error *process_status_read(int32_t pid, struct process_status *status);

/* Returns when this machine booted, as a time of day. */
uint64_t boot_time(void);
