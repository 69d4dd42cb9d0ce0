/*
 * The names that stand beside ids in a table. A thread that ran several programs goes by the last,
 * and a process by its first thread. Zeroed, it knows none.
 */
#pragma once

#include "profile/profile.h"

struct last_comms {
	struct table by_tid, by_pid;
};

MUST_CHECK struct error *last_comms_find(struct last_comms *comms, const struct profile *profile);
void last_comms_free(struct last_comms *comms);

static inline const char *last_comm_of_thread(const struct last_comms *comms, int32_t tid)
{
	return table_get(&comms->by_tid, (uint32_t)tid);
}

static inline const char *last_comm_of_process(const struct last_comms *comms, int32_t pid)
{
	return table_get(&comms->by_pid, (uint32_t)pid);
}
