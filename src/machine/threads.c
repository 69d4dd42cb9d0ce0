#include "machine/threads.h"

#include <stdio.h>

#include "base/text.h"

static uint64_t thread_key(int32_t pid, int32_t tid)
{
	return (uint64_t)(uint32_t)pid << 32 | (uint32_t)tid;
}

static struct error *intern_comm(struct threads *threads, const char *comm, const char **result)
{
	AUTO(text_free) struct text printable = { 0 };

	text_put_safe(&printable, comm);
	comm = text_string(&printable);
	TRY(text_error(&printable));

	uint64_t hash = hash_string(comm);

	table_for_each_match(*result, &threads->comms, hash)
		if (streq(*result, comm))
			return NULL;
	*result = TRY_ALLOC(arena_strdup(&threads->arena, comm));
	return table_add(&threads->comms, hash, *result);
}

static struct error *intern_name(struct threads *threads, struct thread_name name,
				 const struct thread_name **result)
{
	uint64_t hash = hash_pointer(thread_key(name.pid, name.tid), name.comm);

	table_for_each_match(*result, &threads->names, hash)
		if ((*result)->pid == name.pid && (*result)->tid == name.tid &&
		    (*result)->comm == name.comm)
			return NULL;

	struct thread_name *added = TRY_ALLOC(arena_copy(&threads->arena, &name, sizeof(name)));

	added->namesakes = name.namesakes ?: added;
	*result = added;
	return table_add(&threads->names, hash, added);
}

struct error *threads_intern_name(struct threads *threads, int32_t pid, int32_t tid,
				  const char *comm, const struct thread_name **result)
{
	const struct thread_name *namesakes;

	TRY(intern_comm(threads, comm, &comm));
	TRY(intern_name(threads, (struct thread_name){ -1, -1, comm }, &namesakes));
	return intern_name(threads, (struct thread_name){ pid, tid, comm, namesakes }, result);
}

static void free_thread(struct threads *threads, struct thread *thread)
{
	struct process *process = thread->process;

	if (process && --process->thread_count == 0) {
		table_remove(&threads->processes, (uint32_t)process->pid, process);
		maps_release(process->space.maps);
		maps_release(process->before_exec);
		free(process);
	}
	scene_release(thread->scene);
	free(thread);
}

static void remove_thread(struct threads *threads, uint64_t key)
{
	struct thread *thread = table_get(&threads->by_id, key);

	if (thread) {
		table_remove(&threads->by_id, key, thread);
		free_thread(threads, thread);
	}
}

static struct error *join_process(struct threads *threads, struct thread *thread, int32_t pid)
{
	struct process *process = table_get(&threads->processes, (uint32_t)pid);

	if (process) {
		thread->process = process;
		process->thread_count++;
		return NULL;
	}
	thread->process = process = TRY_ALLOC(malloc(sizeof(*process)));
	*process = (struct process){ .pid = pid, .space = EMPTY_SPACE, .thread_count = 1 };
	return table_add(&threads->processes, (uint32_t)pid, process);
}

/* Without a `comm`, it gets the name that perf gives it. */
static struct error *add_thread(struct threads *threads, int32_t pid, int32_t tid, const char *comm,
				struct thread **result)
{
	const struct thread_name *name;
	char number[16];

	if (!comm && tid == 0)
		comm = "swapper";
	snprintf(number, sizeof(number), ":%d", tid);
	TRY(threads_intern_name(threads, pid, tid, comm ?: number, &name));

	struct thread *thread = TRY_ALLOC(malloc(sizeof(*thread)));

	*thread = (struct thread){ .name = name, .is_named = comm };

	struct error *error = join_process(threads, thread, pid);

	if (!error)
		error = table_add(&threads->by_id, thread_key(pid, tid), thread);
	if (error)
		free_thread(threads, thread);
	else
		*result = thread;
	return error;
}

struct error *threads_get(struct threads *threads, int32_t pid, int32_t tid, struct thread **thread)
{
	*thread = table_get(&threads->by_id, thread_key(pid, tid));
	return likely(*thread) ? NULL : add_thread(threads, pid, tid, NULL, thread);
}

struct error *threads_rename(struct threads *threads, const struct comm_record *comm)
{
	struct thread *thread;

	TRY(threads_get(threads, comm->pid, comm->tid, &thread));
	TRY(threads_intern_name(threads, comm->pid, comm->tid, comm->name, &thread->name));
	thread->is_named = true;
	scene_release(TAKE(thread->scene));
	if (comm->is_exec) {
		struct process *process = thread->process;

		/* A thread that calls execve() takes the id of its leader, which has exited. */
		thread->has_exited = false;
		maps_release(process->before_exec);
		process->before_exec = process->space.maps;
		process->space = EMPTY_SPACE;
	}
	return NULL;
}

struct error *threads_fork(struct threads *threads, const struct task_record *fork,
			   bool inherits_maps)
{
	uint64_t key = thread_key(fork->pid, fork->tid);
	bool is_process = fork->pid != fork->parent_pid && fork->pid == fork->tid;
	struct thread *parent, *child;

	if (key == thread_key(fork->parent_pid, fork->parent_tid))
		return NULL;
	TRY(threads_get(threads, fork->parent_pid, fork->parent_tid, &parent));

	/* Whatever had these ids before is gone. */
	remove_thread(threads, key);
	if (is_process) {
		const struct process *earlier = table_get(&threads->processes, (uint32_t)fork->pid);

		if (earlier)
			table_remove(&threads->processes, (uint32_t)fork->pid, earlier);
	}

	TRY(add_thread(threads, fork->pid, fork->tid, parent->is_named ? parent->name->comm : NULL,
		       &child));
	if (is_process && inherits_maps) {
		child->process->space = parent->process->space;
		maps_retain(child->process->space.maps);
	}
	return NULL;
}

void threads_exit(struct threads *threads, const struct task_record *exit)
{
	uint64_t key = thread_key(exit->pid, exit->tid);
	struct thread *thread = table_get(&threads->by_id, key);

	if (!thread || thread->has_exited)
		return;

	uint64_t *slot = &threads->recent_exits[threads->exit_count++ % RECENT_EXITS];
	const struct thread *oldest = table_get(&threads->by_id, *slot);

	if (threads->exit_count > RECENT_EXITS && oldest && oldest->has_exited)
		remove_thread(threads, *slot);
	*slot = key;
	thread->has_exited = true;
}

void threads_free(struct threads *threads)
{
	struct thread *thread;

	table_for_each(thread, &threads->by_id)
		free_thread(threads, thread);
	table_free(&threads->by_id);
	table_free(&threads->processes);
	table_free(&threads->names);
	table_free(&threads->comms);
	arena_free(&threads->arena);
}
