#include "profile/table/last_comms.h"

static struct error *remember_comm(struct table *comms, int32_t id, const char *comm)
{
	return table_get(comms, (uint32_t)id) ? NULL : table_add(comms, (uint32_t)id, comm);
}

struct error *last_comms_find(struct last_comms *comms, const struct profile *profile)
{
	for (size_t i = profile->rows.count; i-- > 0;) {
		const struct thread_name *thread = profile->rows.items[i].origin->thread;

		TRY(remember_comm(&comms->by_tid, thread->tid, thread->comm));
	}
	vec_for_each(row, &profile->rows) {
		const struct thread_name *thread = row->origin->thread;
		const char *comm = last_comm_of_thread(comms, thread->pid);

		TRY(remember_comm(&comms->by_pid, thread->pid, comm ?: thread->comm));
	}
	return NULL;
}

void last_comms_free(struct last_comms *comms)
{
	table_free(&comms->by_tid);
	table_free(&comms->by_pid);
}
