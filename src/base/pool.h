/*
 * The thread pool. A pool of N jobs has N - 1 threads: its owner is worker 0, and lends a hand
 * whenever it would otherwise wait. With one job nothing runs concurrently.
 */
#pragma once

#include "base/error.h"

struct pool;

/* Embed one in the work it stands for. It must stay put until it has run or been cancelled. */
struct task {
	void (*run)(struct task *task, unsigned worker);
	enum {
		TASK_IDLE,
		TASK_QUEUED,
		TASK_RUNNING
	} state;
	struct task *next;
};

/* 0 jobs: one for each CPU this process may use. */
unsigned pool_size_for(unsigned jobs);

MUST_CHECK struct error *pool_create(unsigned jobs, struct pool **pool);
/* Waits for running tasks and forgets queued ones. */
void pool_destroy(struct pool *pool);
DEFINE_AUTO(pool_destroy, struct pool)

unsigned pool_jobs(const struct pool *pool);

/* Tasks start in the order of submission. */
void pool_submit(struct pool *pool, struct task *task);
/* Ahead of those that are queued. */
void pool_submit_first(struct pool *pool, struct task *task);
bool pool_is_done(struct pool *pool, const struct task *task);
/* For the owner only: runs queued tasks until this one is done, but not `spared`, if not NULL. */
void pool_wait(struct pool *pool, struct task *task, const struct task *spared);
/* Unqueues the task, or waits for it if it has begun. */
void pool_cancel(struct pool *pool, struct task *task);

/*
 * Calls `step` for each index below `count`, on the calling thread and any idle ones, and returns
 * the error of the lowest index that failed. It may be called from a task and under a lock: the
 * caller runs nothing but these steps. A NULL pool runs them in turn.
 */
MUST_CHECK struct error *pool_for(struct pool *pool, size_t count,
				  struct error *(*step)(void *context, size_t index),
				  void *context);
