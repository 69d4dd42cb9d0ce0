/* The processes and threads that exist at one moment. A zeroed `struct threads` has none. */
#pragma once

#include "base/table.h"
#include "machine/map_census.h"
#include "machine/thread_context.h"

struct machine_process {
	int32_t pid, parent_pid;
	struct lifetime *life, *program;
	/* The run of `program` that began with an execve(): its own, or that of an ancestor. */
	struct lifetime *first_program;
	size_t running_threads; /* of the present program */
	bool has_lost_leader, has_had_jit;
	/* Another process has taken its pid, so no later record is about its threads. */
	bool is_succeeded;
	struct address_space space;
	struct maps *before_exec;
	struct map_census census;
	size_t thread_count;
};

struct machine_thread {
	const struct thread_name *name;
	const struct thread_name *guest_name; /* NULL until it runs a guest */
	struct lifetime *life;
	struct machine_process *process;
	bool is_named, has_exited;
	struct thread_context *context; /* the last one made for it, or NULL */
};

enum {
	RECENT_EXITS = 1024
};

struct threads {
	struct table by_id, processes;
	/* The kernel goes on sampling a thread for a moment after its EXIT record. */
	uint64_t recent_exits[RECENT_EXITS];
	size_t exit_count;
	const struct lifetime *forgotten; /* a list; see machine_take_forgotten() */

	uint64_t lifetime_count;
	struct table adopted_lifetimes; /* by number */
	struct table names, comms;
	struct arena arena;
};

static inline bool fork_makes_process(const struct task_record *fork)
{
	return fork->pid != fork->parent_pid && fork->pid == fork->tid;
}

struct machine_thread *threads_find(const struct threads *threads, int32_t pid, int32_t tid);
/* Finds the thread, or adds one that no record has announced. */
MUST_CHECK struct error *threads_get(struct threads *threads, int32_t pid, int32_t tid,
				     struct machine_thread **thread);

/* Takes note of a task outside the recorder's pid namespace; see OUTSIDERS_COMM. */
MUST_CHECK struct error *threads_note_outsider(struct threads *threads);

MUST_CHECK struct error *threads_rename(struct threads *threads, const struct comm_record *comm,
					uint64_t time);
/* `inherits_maps` is false for a process that was already running when recording began. */
MUST_CHECK struct error *threads_fork(struct threads *threads, const struct task_record *fork,
				      bool inherits_maps);
void threads_exit(struct threads *threads, const struct task_record *exit);

/* Sets the thread's `guest_name`. */
MUST_CHECK struct error *threads_name_guest(struct threads *threads, struct machine_thread *thread);

/*
 * The threads_adopt*() functions copy from an older machine, whose `lifetime_count` must have been
 * copied to `threads` first.
 */
MUST_CHECK struct error *threads_adopt(struct threads *threads,
				       const struct machine_thread *foreign,
				       struct machine_thread **thread);
MUST_CHECK struct error *threads_adopt_name(struct threads *threads,
					    const struct thread_name *foreign,
					    const struct thread_name **name);

void threads_free(struct threads *threads);
