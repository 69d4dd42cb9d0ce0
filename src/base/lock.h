/* Scope-bound locking, and loading on first use. Zeroed mutexes and onces are ready. */
#pragma once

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
	/* Most are held for less time than it takes to fall asleep and be woken. */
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
	bool failed;
	pthread_mutex_t lock;
};

static inline bool once_is_done(const struct once *once)
{
	return atomic_load_explicit(&once->done, memory_order_acquire);
}

/*
 * Runs `load` in the first thread to ask; the others wait, then see all that it wrote. A loader
 * turns bad input into a verdict and fails only when memory runs out, so it is never run again.
 */
MUST_CHECK static inline struct error *once_run(struct once *once,
						struct error *(*load)(void *context), void *context)
{
	if (unlikely(!once_is_done(once))) {
		LOCK(&once->lock);
		if (!once_is_done(once)) {
			struct error *error = load(context);

			once->failed = error;
			atomic_store_explicit(&once->done, true, memory_order_release);
			return error;
		}
	}
	return unlikely(once->failed) ? error_no_memory() : NULL;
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
