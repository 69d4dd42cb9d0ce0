#include "machine/threads.h"

#include <stdio.h>

#include "base/intern.h"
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
	return intern_string(&threads->comms, &threads->arena, comm, result);
}

static struct error *begin_life(struct threads *threads, uint64_t start, const char *comm,
				struct lifetime **life)
{
	*life = TRY_ALLOC(arena_new(&threads->arena, struct lifetime));
	**life = (struct lifetime){ .number = ++threads->lifetime_count,
				    .start = start,
				    .comm = comm };
	return NULL;
}

static void end_life(struct lifetime *life, uint64_t time)
{
	life->end = life->end ?: time;
}

static struct error *intern_comm_stand_in(struct threads *threads, const char *comm,
					  const struct thread_name **result)
{
	uint64_t hash = hash_pointer(0, comm);
	struct lifetime *life;

	table_for_each_match(*result, &threads->names, hash)
		if ((*result)->comm_stand_in == *result && (*result)->comm == comm)
			return NULL;
	TRY(begin_life(threads, 0, comm, &life));

	struct thread_name *added = TRY_ALLOC(arena_new(&threads->arena, struct thread_name));

	*added = (struct thread_name){ -1, -1, comm, added, life, life, life };
	*result = added;
	return table_add(&threads->names, hash, added);
}

/* `name` needs no `comm_stand_in`, and its `comm` is interned already. */
static struct error *intern_name(struct threads *threads, struct thread_name name,
				 const struct thread_name **result)
{
	uint64_t hash = hash_pointer(
		hash_pair((uint32_t)name.life->number, (uint32_t)name.program->number), name.comm);

	table_for_each_match(*result, &threads->names, hash)
		if ((*result)->life == name.life && (*result)->program == name.program &&
		    (*result)->comm == name.comm)
			return NULL;
	TRY(intern_comm_stand_in(threads, name.comm, &name.comm_stand_in));
	*result = TRY_ALLOC(arena_copy(&threads->arena, &name, sizeof(name)));
	return table_add(&threads->names, hash, *result);
}

static struct error *name_thread(struct threads *threads, struct machine_thread *thread,
				 int32_t tid, const char *comm)
{
	struct machine_process *process = thread->process;

	TRY(intern_comm(threads, comm, &comm));
	thread->life->comm = comm;
	if (tid == process->pid)
		process->life->comm = process->program->comm = comm;
	thread_context_release(TAKE(thread->context));
	return intern_name(threads,
			   (struct thread_name){ process->pid, tid, comm, NULL, thread->life,
						 process->life, process->program },
			   &thread->name);
}

struct error *threads_name_guest(struct threads *threads, struct machine_thread *thread)
{
	struct thread_name name = *thread->name;
	struct lifetime *life;
	char comm[32];

	if (thread->guest_name)
		return NULL;
	snprintf(comm, sizeof(comm), "[guest/%d]", name.pid);
	TRY(intern_comm(threads, comm, &name.comm));
	TRY(begin_life(threads, thread->life->start, name.comm, &life));
	name.life = life;
	return intern_name(threads, name, &thread->guest_name);
}

static void free_thread(struct threads *threads, struct machine_thread *thread)
{
	struct machine_process *process = thread->process;

	if (process && --process->thread_count == 0) {
		table_remove(&threads->processes, (uint32_t)process->pid, process);
		maps_release(process->space.maps);
		maps_release(process->before_exec);
		vec_free(&process->census.memory);
		free(process);
	}
	thread_context_release(thread->context);
	free(thread);
}

static void forget_life(struct threads *threads, struct lifetime *life)
{
	life->next_forgotten = threads->forgotten;
	threads->forgotten = life;
}

static void remove_thread(struct threads *threads, uint64_t key)
{
	struct machine_thread *thread = table_get(&threads->by_id, key);

	if (thread) {
		table_remove(&threads->by_id, key, thread);
		forget_life(threads, thread->life);
		free_thread(threads, thread);
	}
}

/* What perf calls a thread that no record names. */
static struct default_comm {
	char text[16];
} default_comm(int32_t tid)
{
	struct default_comm comm = { "swapper" };

	if (tid)
		snprintf(comm.text, sizeof(comm.text), ":%d", tid);
	return comm;
}

static struct error *join_process(struct threads *threads, struct machine_thread *thread,
				  int32_t pid, int32_t tid)
{
	struct machine_process *process = table_get(&threads->processes, (uint32_t)pid);
	const char *comm = "";

	if (process) {
		thread->process = process;
		process->thread_count++;
		return NULL;
	}
	thread->process = process = TRY_ALLOC(malloc(sizeof(*process)));
	*process = (struct machine_process){ .pid = pid, .space = EMPTY_SPACE, .thread_count = 1 };
	/* A main thread is about to give the process its own name. */
	if (tid != pid)
		TRY(intern_comm(threads, default_comm(pid).text, &comm));
	TRY(begin_life(threads, 0, comm, &process->life));
	TRY(begin_life(threads, 0, comm, &process->program));
	process->first_program = process->program;
	return table_add(&threads->processes, (uint32_t)pid, process);
}

static struct error *enter_thread(struct threads *threads, struct machine_thread *thread,
				  int32_t pid, int32_t tid, const char *comm)
{
	TRY(begin_life(threads, 0, NULL, &thread->life));
	TRY(join_process(threads, thread, pid, tid));
	TRY(name_thread(threads, thread, tid, comm ?: default_comm(tid).text));
	thread->is_named = comm;
	thread->process->running_threads++;
	return table_add(&threads->by_id, thread_key(pid, tid), thread);
}

/* `comm` may be NULL. */
static struct error *add_thread(struct threads *threads, int32_t pid, int32_t tid, const char *comm,
				struct machine_thread **result)
{
	struct machine_thread *thread = TRY_ALLOC(calloc(1, sizeof(*thread)));
	struct error *error = enter_thread(threads, thread, pid, tid, comm);

	if (error)
		free_thread(threads, thread);
	else
		*result = thread;
	return error;
}

struct machine_thread *threads_find(const struct threads *threads, int32_t pid, int32_t tid)
{
	return table_get(&threads->by_id, thread_key(pid, tid));
}

struct error *threads_get(struct threads *threads, int32_t pid, int32_t tid,
			  struct machine_thread **thread)
{
	*thread = threads_find(threads, pid, tid);
	if (likely(*thread && !(*thread)->process->is_succeeded))
		return NULL;
	remove_thread(threads, thread_key(pid, tid));
	return add_thread(threads, pid, tid, NULL, thread);
}

static struct error *begin_program(struct threads *threads, struct machine_thread *thread,
				   uint64_t time)
{
	struct machine_process *process = thread->process;

	/* A recorded command is forked unseen, and does nothing but wait for its exec. */
	if (!process->life->start && streq(thread->name->comm, "perf-exec"))
		process->life->start = thread->life->start = time;
	/* A thread that calls execve() takes the id of its leader, which has exited. */
	if (thread->has_exited) {
		struct lifetime *leader = thread->life;

		TRY(begin_life(threads, time, leader->comm, &thread->life));
		forget_life(threads, leader);
	}
	thread->has_exited = false;
	process->running_threads = 1;
	process->has_lost_leader = false;

	maps_release(process->before_exec);
	process->before_exec = process->space.maps;
	process->space = EMPTY_SPACE;
	end_life(process->program, time);
	TRY(begin_life(threads, time, process->life->comm, &process->program));
	process->first_program = process->program;
	return NULL;
}

static void end_process(struct machine_process *process, uint64_t time)
{
	end_life(process->life, time);
	end_life(process->program, time);
}

static void end_thread(struct machine_thread *thread, uint64_t time)
{
	struct machine_process *process = thread->process;

	if (thread->has_exited)
		return;
	thread->has_exited = true;
	end_life(thread->life, time);
	if (thread->name->program != process->program)
		return;
	process->has_lost_leader |= thread->name->tid == process->pid;
	/* Not every thread need have been recorded, but the main thread always exists. */
	if (--process->running_threads == 0 && process->has_lost_leader)
		end_process(process, time);
}

/* Whatever had the child's ids before is gone, even if its exit was not recorded. */
static void free_ids(struct threads *threads, const struct task_record *fork, bool is_process)
{
	uint64_t key = thread_key(fork->pid, fork->tid);
	struct machine_thread *thread = table_get(&threads->by_id, key);

	if (thread)
		end_thread(thread, fork->time);
	remove_thread(threads, key);

	struct machine_process *process = table_get(&threads->processes, (uint32_t)fork->pid);

	if (process && is_process) {
		end_process(process, fork->time);
		process->is_succeeded = true;
		table_remove(&threads->processes, (uint32_t)fork->pid, process);
	}
}

struct error *threads_note_outsider(struct threads *threads)
{
	struct machine_thread *thread;

	TRY(threads_get(threads, 0, 0, &thread));
	thread->is_named = false;
	return name_thread(threads, thread, 0, OUTSIDERS_COMM);
}

struct error *threads_rename(struct threads *threads, const struct comm_record *comm, uint64_t time)
{
	struct machine_thread *thread;

	if (!comm->pid && !starts_with(comm->name, default_comm(0).text))
		return threads_note_outsider(threads);
	TRY(threads_get(threads, comm->pid, comm->tid, &thread));
	/* A dead thread takes no new name, so the fork that reused these ids was lost. */
	if (thread->has_exited && (thread->process->life->end || !comm->is_exec)) {
		free_ids(threads,
			 &(struct task_record){ .pid = comm->pid, .tid = comm->tid, .time = time },
			 thread->process->life->end);
		TRY(add_thread(threads, comm->pid, comm->tid, NULL, &thread));
	}
	if (comm->is_exec)
		TRY(begin_program(threads, thread, time));
	thread->is_named = true;
	return name_thread(threads, thread, comm->tid, comm->name);
}

struct error *threads_fork(struct threads *threads, const struct task_record *fork,
			   bool inherits_maps)
{
	bool is_process = fork_makes_process(fork);
	struct machine_thread *parent, *child;

	if (fork->pid == fork->parent_pid && fork->tid == fork->parent_tid)
		return NULL;
	TRY(threads_get(threads, fork->parent_pid, fork->parent_tid, &parent));
	free_ids(threads, fork, is_process);
	TRY(add_thread(threads, fork->pid, fork->tid, parent->is_named ? parent->name->comm : NULL,
		       &child));
	child->life->parent_pid = fork->parent_pid;
	if (is_process)
		child->process->parent_pid = fork->parent_pid;
	if (!inherits_maps)
		return NULL;
	child->life->start = fork->time;
	if (is_process) {
		child->process->life->start = child->process->program->start = fork->time;
		child->process->space = parent->process->space;
		maps_retain(child->process->space.maps);
	}
	return NULL;
}

void threads_exit(struct threads *threads, const struct task_record *exit)
{
	uint64_t key = thread_key(exit->pid, exit->tid);
	struct machine_thread *thread = table_get(&threads->by_id, key);

	if (!thread || thread->has_exited || !exit->pid)
		return;

	uint64_t *slot = &threads->recent_exits[threads->exit_count++ % RECENT_EXITS];
	const struct machine_thread *oldest = table_get(&threads->by_id, *slot);

	if (threads->exit_count > RECENT_EXITS && oldest && oldest->has_exited)
		remove_thread(threads, *slot);
	*slot = key;
	end_thread(thread, exit->time);
}

static struct error *adopt_life(struct threads *threads, const struct lifetime *foreign,
				struct lifetime **life)
{
	*life = table_get(&threads->adopted_lifetimes, foreign->number);
	if (*life)
		return NULL;
	*life = TRY_ALLOC(arena_copy(&threads->arena, foreign, sizeof(*foreign)));
	TRY(intern_comm(threads, foreign->comm, &(*life)->comm));
	return table_add(&threads->adopted_lifetimes, foreign->number, *life);
}

struct error *threads_adopt_name(struct threads *threads, const struct thread_name *foreign,
				 const struct thread_name **name)
{
	struct lifetime *life, *process, *program;
	const char *comm;

	TRY(intern_comm(threads, foreign->comm, &comm));
	if (foreign->comm_stand_in == foreign)
		return intern_comm_stand_in(threads, comm, name);
	TRY(adopt_life(threads, foreign->life, &life));
	TRY(adopt_life(threads, foreign->process, &process));
	TRY(adopt_life(threads, foreign->program, &program));
	return intern_name(threads,
			   (struct thread_name){ foreign->pid, foreign->tid, comm, NULL, life,
						 process, program },
			   name);
}

struct error *threads_adopt(struct threads *threads, const struct machine_thread *foreign,
			    struct machine_thread **result)
{
	struct task_record ids = { .pid = foreign->name->pid, .tid = foreign->name->tid };

	TRY(threads_get(threads, ids.pid, ids.tid, result));

	struct machine_thread *thread = *result;
	struct machine_process *process = thread->process;

	if (foreign->has_exited)
		threads_exit(threads, &ids);
	thread->is_named = foreign->is_named;
	process->running_threads = foreign->process->running_threads;
	process->has_lost_leader = foreign->process->has_lost_leader;
	process->has_had_jit = foreign->process->has_had_jit;
	TRY(adopt_life(threads, foreign->life, &thread->life));
	TRY(adopt_life(threads, foreign->process->life, &process->life));
	TRY(adopt_life(threads, foreign->process->program, &process->program));
	TRY(adopt_life(threads, foreign->process->first_program, &process->first_program));
	if (foreign->guest_name)
		TRY(threads_adopt_name(threads, foreign->guest_name, &thread->guest_name));
	return threads_adopt_name(threads, foreign->name, &thread->name);
}

void threads_free(struct threads *threads)
{
	struct machine_thread *thread;

	table_for_each(thread, &threads->by_id)
		free_thread(threads, thread);
	table_free(&threads->by_id);
	table_free(&threads->processes);
	table_free(&threads->adopted_lifetimes);
	table_free(&threads->names);
	table_free(&threads->comms);
	arena_free(&threads->arena);
}
