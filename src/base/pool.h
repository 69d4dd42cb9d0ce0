/*
 * The thread pool. A pool of N jobs has N - 1 threads, which are workers 1 to N - 1. The one
 * outside thread that waits for tasks is worker 0: a thread that waits runs queued tasks meanwhile.
 * With one job nothing runs concurrently.
 *
 * A worker runs one task at a time, so its number can index state that needs no lock. The exception
 * is a parent task, such as the reading of a whole recording, which submits tasks and waits for
 * them. A thread never starts a parent while it waits for a child, so parents do not nest.
 */
#pragma once

#include "base/error.h"

struct pool;

/* Embed a task in the work that it stands for. It must not move while it is queued or running. */
struct task {
	void (*run)(struct task *task, unsigned worker);
	bool is_parent; /* it may call pool_wait() */
	enum {
		TASK_IDLE,
		TASK_QUEUED,
		TASK_RUNNING
	} state;
	struct task *next;
};

/* The size of a pool that is asked for this many jobs. 0 asks for one for each usable CPU. */
unsigned pool_size_for(unsigned jobs);

MUST_CHECK struct error *pool_create(unsigned jobs, struct pool **pool);
/* Waits for running tasks and forgets queued ones. */
void pool_destroy(struct pool *pool);
DEFINE_AUTO(pool_destroy, struct pool)

unsigned pool_jobs(const struct pool *pool);
/* The worker number of the calling thread. */
unsigned pool_worker(const struct pool *pool);

/* Tasks start in the order of submission. */
void pool_submit(struct pool *pool, struct task *task);
/* Submits a task ahead of those that are already queued. */
void pool_submit_first(struct pool *pool, struct task *task);
bool pool_is_done(struct pool *pool, const struct task *task);
/*
 * Runs queued tasks until `task` is done, but leaves `spared` (which may be NULL) to other threads.
 * Only worker 0 and parent tasks may wait, and they must hold no lock.
 */
void pool_wait(struct pool *pool, struct task *task, const struct task *spared);
/* Unqueues the task, or waits for it if it has begun. */
void pool_cancel(struct pool *pool, struct task *task);

/*
 * Calls `step` for each index below `count`, on the calling thread and any idle ones, and returns
 * the error of the lowest index that failed. It may be called from a task and under a lock: the
 * caller runs nothing but these steps, and always the first of them. Steps begin in order, and
 * a NULL pool runs them in turn.
 */
MUST_CHECK struct error *pool_for(struct pool *pool, size_t count,
				  struct error *(*step)(void *context, size_t index),
				  void *context);
/* Works like pool_for(), but each step takes `length` indexes, and the last one the rest. */
MUST_CHECK struct error *
pool_for_ranges(struct pool *pool, size_t count, size_t length,
		struct error *(*step)(void *context, size_t first, size_t end), void *context);
/*
 * Folds `count` parts into the first, side by side and in their order: `merge` adds the part
 * `later` to the part `earlier`, which by then holds all that lie between.
 */
MUST_CHECK struct error *
pool_fold(struct pool *pool, size_t count,
	  struct error *(*merge)(void *context, size_t earlier, size_t later), void *context);
