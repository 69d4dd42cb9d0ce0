#include "machine/read_ahead.h"

#include "base/sort.h"
#include "machine/threads.h"
#include "object/jit/jit_store.h"
#include "recording/reading.h"

/* A FORK, an EXIT or a COMM. Records are not stored in time order, so these are sorted. */
struct thread_event {
	uint64_t time;
	struct task_record task;
	uint32_t type;
	uint16_t misc;
};

struct jit_read_ahead {
	struct jit_store *store;
	struct record_source *source;
	VEC(struct thread_event) events;
	struct threads threads;
};

static void jit_read_ahead_free(struct jit_read_ahead *ahead)
{
	second_source_closep(&ahead->source);
	vec_free(&ahead->events);
	threads_free(&ahead->threads);
}

static struct error *note(void *context, const struct record *record)
{
	struct jit_read_ahead *ahead = context;
	struct thread_event event = { .type = record->type, .misc = record->misc };
	struct comm_record comm;
	struct jit_record jit;

	if (jit_record_decode(ahead->source->info, record, &jit))
		return jit_store_add(ahead->store, &jit);
	if (record->type == RECORD_COMM && record_decode_comm(record, &comm))
		event.task = (struct task_record){ .pid = comm.pid,
						   .tid = comm.tid,
						   .time = record->time };
	else if ((record->type != RECORD_FORK && record->type != RECORD_EXIT) ||
		 !record_decode_task(record, &event.task))
		return NULL;
	event.time = event.task.time;
	return vec_push(&ahead->events, event);
}

/* Sets whether whatever ran under the event's pid until then is gone. */
static struct error *apply(struct threads *threads, const struct thread_event *event,
			   bool *is_ending)
{
	const struct task_record *task = &event->task;
	struct machine_thread *thread;

	if (event->type == RECORD_FORK) {
		bool is_real = !(event->misc & PERF_RECORD_MISC_FORK_EXEC);

		*is_ending = is_real && fork_makes_process(task);
		return threads_fork(threads, task, is_real);
	}
	if (event->type == RECORD_COMM) {
		*is_ending = event->misc & PERF_RECORD_MISC_COMM_EXEC;
		return threads_rename(threads,
				      &(struct comm_record){ task->pid, task->tid, *is_ending, "" },
				      task->time);
	}
	TRY(threads_get(threads, task->pid, task->tid, &thread));

	const struct lifetime *process = thread->process->life;

	threads_exit(threads, task);
	*is_ending = process->end == task->time;
	return NULL;
}

struct error *read_ahead_for_jit(void *store)
{
	AUTO(jit_read_ahead_free) struct jit_read_ahead ahead = { store };

	TRY(reread_side_band(ahead.store->source, &ahead.source, SIDE_BAND_AS_STORED, note,
			     &ahead));
	TRY(sort_by_key(ahead.events.items, ahead.events.count, sizeof(struct thread_event)));
	vec_for_each(event, &ahead.events) {
		bool is_ending;

		TRY(apply(&ahead.threads, event, &is_ending));
		if (is_ending && event->time)
			TRY(jit_store_add_ending(store, event->task.pid, event->time));
	}
	return NULL;
}
