#include "tasks/last_scene.h"

#include "recording/sample.h"

struct process {
	const struct lifetime *life;
	int32_t pid;
	uint64_t samples;
	struct scene *scene;
};

struct census {
	struct machine *machine;
	int32_t wanted_pid;
	struct table by_life;
	VEC(struct process *) processes;
	struct arena arena;
};

static void census_free(struct census *census)
{
	vec_for_each(process, &census->processes)
		scene_release((*process)->scene);
	vec_free(&census->processes);
	table_free(&census->by_life);
	arena_free(&census->arena);
}

/* NULL for one that is not wanted. */
static struct error *get_process(struct census *census, int32_t pid, int32_t tid,
				 struct process **process)
{
	struct scene *scene;

	*process = NULL;
	if (pid <= 0 || (census->wanted_pid && pid != census->wanted_pid))
		return NULL;
	TRY(machine_scene(census->machine, pid, tid, &scene));

	const struct lifetime *life = scene->thread->process;

	*process = table_get(&census->by_life, life->number);
	if (!*process) {
		*process = TRY_ALLOC(arena_new(&census->arena, struct process));
		**process = (struct process){ life, pid };
		TRY(vec_push(&census->processes, *process));
		TRY(table_add(&census->by_life, life->number, *process));
	}
	return NULL;
}

static struct error *keep_scene(struct machine *machine, struct process *process, int32_t tid)
{
	struct scene *scene;

	TRY(machine_scene(machine, process->pid, tid, &scene));
	if (scene->thread->process == process->life && scene->spaces[MODE_USER].maps) {
		scene_retain(scene);
		scene_release(process->scene);
		process->scene = scene;
	}
	return NULL;
}

static struct error *observe(struct census *census, const struct record *record)
{
	struct process *process = NULL;
	struct mmap_record mmap;
	struct task_record task;

	if (record->type == RECORD_SAMPLE) {
		struct record_origin origin = record_origin(record);

		TRY(get_process(census, origin.pid, origin.tid, &process));
		if (process)
			process->samples++;
	} else if ((record->type == RECORD_EXIT || record->type == RECORD_FORK) &&
		   record_decode_task(record, &task)) {
		/* A fork ends whatever had its ids, if that exit was not recorded. */
		TRY(get_process(census, task.pid, task.tid, &process));
		if (process)
			TRY(keep_scene(census->machine, process, task.tid));
	} else if ((record->type == RECORD_MMAP || record->type == RECORD_MMAP2) &&
		   record_decode_mmap(record, &mmap)) {
		TRY(get_process(census, mmap.pid, mmap.tid, &process));
	}
	return NULL;
}

struct error *last_scene_of_process(struct machine *machine, struct record_source *source,
				    int32_t pid, struct scene **scene)
{
	AUTO(census_free) struct census census = { machine, pid };
	const struct process *best = NULL;
	struct record record;

	for (;;) {
		TRY(source->next(source, &record));
		if (!record.data)
			break;
		TRY(observe(&census, &record));
		TRY(machine_apply(machine, &record));
	}
	vec_for_each(entry, &census.processes) {
		struct process *process = *entry;

		if (best && best->samples >= process->samples)
			continue;
		TRY(keep_scene(machine, process, process->pid));
		best = process->scene ? process : best;
	}
	*scene = best ? scene_retain(best->scene) : NULL;
	return NULL;
}
