/*
 * Scope-bound mutex locking, and thread-safe loading on first use. A zeroed mutex and a zeroed
 * struct once need no initialisation.
 */
#pragma once

#include <assert.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>

#include "base/error.h"

static inline void spin_pause(void)
{
#if defined(__x86_64__) || defined(__i386__)
	__builtin_ia32_pause();
#endif
}

static inline pthread_mutex_t *lock_acquire(pthread_mutex_t *mutex)
{
	/* Spin first: most locks are held for less time than it takes to sleep and be woken. */
	for (int tries = 0; tries < 400; tries++) {
		if (pthread_mutex_trylock(mutex) == 0)
			return mutex;
		spin_pause();
	}
	pthread_mutex_lock(mutex);
	return mutex;
}

static inline void lock_release(pthread_mutex_t **mutex)
{
	pthread_mutex_unlock(*mutex);
}

/* Holds `mutex` until the end of the scope. */
#define LOCK(mutex) AUTO(lock_release) UNUSED pthread_mutex_t *held_ = lock_acquire(mutex)

struct once {
	atomic_bool done;
	int shortage;		   /* as error_shortage() gave it, if the load failed */
	_Atomic(pthread_t) loader; /* the thread that runs the load */
	pthread_mutex_t lock;
};

static inline bool once_is_done(const struct once *once)
{
	return atomic_load_explicit(&once->done, memory_order_acquire);
}

/*
 * Runs `load` in the first thread that calls; the other threads wait, and then see all that it
 * wrote. `load` never runs twice. It must record bad input in its own results and fail only for a
 * shortage (see error_shortage()), since that is all that later callers can be told.
 */
MUST_CHECK static inline struct error *once_run(struct once *once,
						struct error *(*load)(void *context), void *context)
{
	if (unlikely(!once_is_done(once))) {
		/* A load that needs its own result would deadlock. */
		assert(!pthread_equal(once->loader, pthread_self()));
		LOCK(&once->lock);
		if (!once_is_done(once)) {
			once->loader = pthread_self();

			struct error *error = load(context);

			once->shortage = error ? error_shortage(error) ?: ENOMEM : 0;
			atomic_store_explicit(&once->done, true, memory_order_release);
			return error;
		}
	}
	return unlikely(once->shortage) ? error_for_shortage(once->shortage) : NULL;
}

/*
 * As once_run(), for what outlives the caller's session: after a failure the next thread to ask
 * runs `load` again, so a failed `load` must leave nothing half made.
 */
MUST_CHECK static inline struct error *
once_retry(struct once *once, struct error *(*load)(void *context), void *context)
{
	if (likely(once_is_done(once)))
		return NULL;

	LOCK(&once->lock);
	if (!once_is_done(once)) {
		TRY(load(context));
		atomic_store_explicit(&once->done, true, memory_order_release);
	}
	return NULL;
}
