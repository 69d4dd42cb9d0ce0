#include "lookup/last_context.h"

#include "recording/sample.h"

struct census_process {
	const struct lifetime *life;
	int32_t pid;
	uint64_t samples;
	struct thread_context *context;
};

struct process_census {
	struct machine *machine;
	int32_t wanted_pid;
	struct table by_life;
	VEC(struct census_process *) processes;
	struct arena arena;
};

static void census_free(struct process_census *census)
{
	vec_for_each(process, &census->processes)
		thread_context_release((*process)->context);
	vec_free(&census->processes);
	table_free(&census->by_life);
	arena_free(&census->arena);
}

/* Yields NULL for a process other than the wanted one. */
static struct error *get_process(struct process_census *census, int32_t pid, int32_t tid,
				 struct census_process **process)
{
	struct thread_context *context;

	*process = NULL;
	if (pid <= 0 || (census->wanted_pid && pid != census->wanted_pid))
		return NULL;
	TRY(machine_context(census->machine, pid, tid, &context));

	const struct lifetime *life = context->thread->process;

	*process = table_get(&census->by_life, life->number);
	if (!*process) {
		*process = TRY_ALLOC(arena_new(&census->arena, struct census_process));
		**process = (struct census_process){ life, pid };
		TRY(vec_push(&census->processes, *process));
		TRY(table_add(&census->by_life, life->number, *process));
	}
	return NULL;
}

static struct error *keep_context(struct machine *machine, struct census_process *process,
				  int32_t tid)
{
	struct thread_context *context;

	TRY(machine_context(machine, process->pid, tid, &context));
	if (context->thread->process == process->life && context->spaces[MODE_USER].maps) {
		thread_context_retain(context);
		thread_context_release(process->context);
		process->context = context;
	}
	return NULL;
}

static struct error *observe(struct process_census *census, const struct record *record)
{
	struct census_process *process = NULL;
	struct mmap_record mmap;
	struct task_record task;

	if (record->type == RECORD_SAMPLE) {
		struct sample_id ids = record_sample_id(record);

		TRY(get_process(census, ids.pid, ids.tid, &process));
		if (process)
			process->samples++;
	} else if ((record->type == RECORD_EXIT || record->type == RECORD_FORK) &&
		   record_decode_task(record, &task)) {
		/* A fork ends any earlier thread with its ids, whose exit was not recorded. */
		TRY(get_process(census, task.pid, task.tid, &process));
		if (process)
			TRY(keep_context(census->machine, process, task.tid));
	} else if ((record->type == RECORD_MMAP || record->type == RECORD_MMAP2) &&
		   record_decode_mmap(record, &mmap)) {
		TRY(get_process(census, mmap.pid, mmap.tid, &process));
	}
	return NULL;
}

struct error *last_context_of_process(struct machine *machine, struct record_source *source,
				      int32_t pid, struct thread_context **context)
{
	AUTO(census_free) struct process_census census = { machine, pid };
	const struct census_process *best = NULL;
	struct record record;

	for (;;) {
		TRY(source->next(source, &record));
		if (!record.data)
			break;
		TRY(observe(&census, &record));
		TRY(machine_apply(machine, &record));
	}
	vec_for_each(entry, &census.processes) {
		struct census_process *process = *entry;

		if (best && best->samples >= process->samples)
			continue;
		TRY(keep_context(machine, process, process->pid));
		best = process->context ? process : best;
	}
	*context = best ? thread_context_retain(best->context) : NULL;
	return NULL;
}
