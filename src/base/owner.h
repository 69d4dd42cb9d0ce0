/* Asserts that data which belongs to one thread for a while is used by no other meanwhile. */
#pragma once

#include <assert.h>
#include <pthread.h>
#include <stdbool.h>

/* A zeroed owner is unclaimed. */
struct owner {
	bool is_claimed;
	pthread_t thread;
};

static inline bool owner_is_caller(const struct owner *owner)
{
	return owner->is_claimed && pthread_equal(owner->thread, pthread_self());
}

/* While nobody has claimed the data, threads may use it in turn. */
static inline bool owner_allows_caller(const struct owner *owner)
{
	return !owner->is_claimed || owner_is_caller(owner);
}

static inline void owner_claim(struct owner *owner)
{
	assert(!owner->is_claimed);
	*owner = (struct owner){ true, pthread_self() };
}

static inline void owner_release(struct owner *owner)
{
	assert(owner_is_caller(owner));
	owner->is_claimed = false;
}
