#include "base/pool.h"

#include <assert.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "base/held_signals.h"
#include "base/limits.h"
#include "base/lock.h"

/* The demangler recurses, and musl's default stack is small. */
#define THREAD_STACK_SIZE (8 * MIB)

struct pool_thread {
	struct pool *pool;
	pthread_t id;
};

struct pool {
	pthread_mutex_t lock;
	pthread_cond_t submitted; /* wakes idle threads */
	pthread_cond_t changed;	  /* wakes those that wait for a task */
	struct task *first, *last;
	bool stopping;
	unsigned jobs;
	struct pool_thread threads[]; /* by worker number; 0 is unused */
};

static void unqueue(struct pool *pool, const struct task *task)
{
	struct task *before = NULL, **link = &pool->first;

	for (; *link != task; link = &before->next)
		before = *link;
	*link = task->next;
	if (pool->last == task)
		pool->last = before;
}

/* Called with the lock held, which it drops meanwhile. */
static void run_task(struct pool *pool, struct task *task, unsigned worker)
{
	unqueue(pool, task);
	task->state = TASK_RUNNING;
	pthread_mutex_unlock(&pool->lock);
	task->run(task, worker);
	pthread_mutex_lock(&pool->lock);
	task->state = TASK_IDLE;
	pthread_cond_broadcast(&pool->changed);
}

static void *work(void *argument)
{
	const struct pool_thread *thread = argument;
	struct pool *pool = thread->pool;

	LOCK(&pool->lock);
	while (!pool->stopping) {
		if (pool->first)
			run_task(pool, pool->first, (unsigned)(thread - pool->threads));
		else
			pthread_cond_wait(&pool->submitted, &pool->lock);
	}
	return NULL;
}

static unsigned count_usable_cpus(void)
{
	/* The kernel refuses a set that is too small for every CPU that it could have. */
	cpu_set_t cpus[LIMIT_CPUS / CPU_SETSIZE];

	if (sched_getaffinity(0, sizeof(cpus), cpus) != 0)
		return 1;
	return (unsigned)CPU_COUNT_S(sizeof(cpus), cpus);
}

unsigned pool_size_for(unsigned jobs)
{
	unsigned wanted = jobs ?: count_usable_cpus();

	return MIN(wanted, (unsigned)LIMIT_JOBS);
}

/* A thread that cannot be had only makes the pool smaller. */
static void start_threads(struct pool *pool, unsigned jobs)
{
	pthread_attr_t attributes;

	/* Signals belong to the program's own threads. */
	HOLD_SIGNALS();
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, THREAD_STACK_SIZE);

	for (pool->jobs = 1; pool->jobs < jobs; pool->jobs++) {
		struct pool_thread *thread = &pool->threads[pool->jobs];

		thread->pool = pool;
		if (pthread_create(&thread->id, &attributes, work, thread) != 0)
			break;
	}
	pthread_attr_destroy(&attributes);
}

struct error *pool_create(unsigned jobs, struct pool **result)
{
	jobs = pool_size_for(jobs);

	struct pool *pool = TRY_ALLOC(calloc(1, sizeof(*pool) + jobs * sizeof(*pool->threads)));

	pthread_mutex_init(&pool->lock, NULL);
	pthread_cond_init(&pool->submitted, NULL);
	pthread_cond_init(&pool->changed, NULL);
	start_threads(pool, jobs);
	*result = pool;
	return NULL;
}

void pool_destroy(struct pool *pool)
{
	if (!pool)
		return;
	pthread_mutex_lock(&pool->lock);
	pool->stopping = true;
	pthread_cond_broadcast(&pool->submitted);
	pthread_mutex_unlock(&pool->lock);
	for (unsigned worker = 1; worker < pool->jobs; worker++)
		pthread_join(pool->threads[worker].id, NULL);
	free(pool);
}

unsigned pool_jobs(const struct pool *pool)
{
	return pool ? pool->jobs : 1;
}

unsigned pool_worker(const struct pool *pool)
{
	for (unsigned worker = 1; worker < pool->jobs; worker++)
		if (pthread_equal(pool->threads[worker].id, pthread_self()))
			return worker;
	return 0;
}

static void announce(struct pool *pool, struct task *task)
{
	assert(task->state == TASK_IDLE);
	task->state = TASK_QUEUED;
	pthread_cond_signal(&pool->submitted);
	pthread_cond_broadcast(&pool->changed);
}

void pool_submit(struct pool *pool, struct task *task)
{
	LOCK(&pool->lock);
	announce(pool, task);
	task->next = NULL;
	*(pool->first ? &pool->last->next : &pool->first) = task;
	pool->last = task;
}

void pool_submit_first(struct pool *pool, struct task *task)
{
	LOCK(&pool->lock);
	announce(pool, task);
	task->next = pool->first;
	if (!pool->first)
		pool->last = task;
	pool->first = task;
}

bool pool_is_done(struct pool *pool, const struct task *task)
{
	LOCK(&pool->lock);
	return task->state == TASK_IDLE;
}

void pool_wait(struct pool *pool, struct task *task, const struct task *spared)
{
	unsigned worker = pool_worker(pool);

	assert(!task->is_parent || worker == 0);
	LOCK(&pool->lock);
	while (task->state != TASK_IDLE) {
		struct task *next = pool->first;

		while (next && (next == spared || (next->is_parent && !task->is_parent)))
			next = next->next;
		if (next)
			run_task(pool, next, worker);
		else
			pthread_cond_wait(&pool->changed, &pool->lock);
	}
}

void pool_cancel(struct pool *pool, struct task *task)
{
	LOCK(&pool->lock);
	if (task->state == TASK_QUEUED) {
		unqueue(pool, task);
		task->state = TASK_IDLE;
	}
	while (task->state != TASK_IDLE)
		pthread_cond_wait(&pool->changed, &pool->lock);
}

struct pool_loop {
	struct error *(*step)(void *context, size_t index);
	void *context;
	size_t count;
	atomic_size_t next;
	pthread_mutex_t lock;
	struct error *error;
	size_t failed_index;
};

struct pool_loop_task {
	struct task task;
	struct pool_loop *loop;
};

/* It stays a function of its own, so that a profile tells parallel work from serial. */
static NEVER_INLINE void run_loop(struct pool_loop *loop, size_t index)
{
	for (; index < loop->count; index = atomic_fetch_add(&loop->next, 1)) {
		struct error *error = loop->step(loop->context, index);

		if (!error)
			continue;
		atomic_store(&loop->next, loop->count);

		LOCK(&loop->lock);
		if (index < loop->failed_index) {
			loop->failed_index = index;
			loop->error = error_first(error, loop->error);
		} else {
			error_free(error);
		}
	}
}

static void run_loop_task(struct task *task, unsigned worker UNUSED)
{
	struct pool_loop *loop = container_of(task, struct pool_loop_task, task)->loop;

	run_loop(loop, atomic_fetch_add(&loop->next, 1));
}

struct error *pool_for(struct pool *pool, size_t count,
		       struct error *(*step)(void *context, size_t index), void *context)
{
	struct pool_loop loop = {
		.step = step,
		.context = context,
		.count = count,
		.next = 1,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.failed_index = SIZE_MAX,
	};
	struct pool_loop_task helpers[LIMIT_JOBS];
	size_t threads = MIN(count, (size_t)pool_jobs(pool));

	for (size_t i = 1; i < threads; i++) {
		helpers[i] = (struct pool_loop_task){ { .run = run_loop_task }, &loop };
		pool_submit(pool, &helpers[i].task);
	}
	run_loop(&loop, 0);
	for (size_t i = 1; i < threads; i++)
		pool_cancel(pool, &helpers[i].task);
	return loop.error;
}

struct range_loop {
	struct error *(*step)(void *context, size_t first, size_t end);
	void *context;
	size_t count, length;
};

static struct error *run_range(void *context, size_t index)
{
	const struct range_loop *loop = context;
	size_t first = index * loop->length;

	return loop->step(loop->context, first, MIN(first + loop->length, loop->count));
}

struct error *pool_for_ranges(struct pool *pool, size_t count, size_t length,
			      struct error *(*step)(void *context, size_t first, size_t end),
			      void *context)
{
	return pool_for(pool, (count + length - 1) / length, run_range,
			&(struct range_loop){ step, context, count, length });
}

struct fold_round {
	struct error *(*merge)(void *context, size_t earlier, size_t later);
	void *context;
	size_t distance;
};

static struct error *fold_pair(void *context, size_t first, size_t end)
{
	const struct fold_round *round = context;

	return end - first > round->distance
		       ? round->merge(round->context, first, first + round->distance)
		       : NULL;
}

struct error *pool_fold(struct pool *pool, size_t count,
			struct error *(*merge)(void *context, size_t earlier, size_t later),
			void *context)
{
	for (size_t distance = 1; distance < count; distance *= 2)
		TRY(pool_for_ranges(pool, count, 2 * distance, fold_pair,
				    &(struct fold_round){ merge, context, distance }));
	return NULL;
}
