/* What /proc says about whoever has a pid now. */
#pragma once

#include "base/error.h"

struct process_status {
	bool exists;
	bool has_ended;		 /* all its threads have, but nobody has waited for it */
	int32_t inner_pid;	 /* the one that it knows itself by */
	uint32_t user;		 /* who owns the files that it creates */
	uint64_t start_in_ticks; /* since boot: with the pid, it stands for one process */
	uint64_t began;		 /* the same as a time of day, up to a tick early */
};

MUST_CHECK struct error *process_status_read(int32_t pid, struct process_status *status);

/* When this machine booted, as a time of day. */
uint64_t boot_time(void);
