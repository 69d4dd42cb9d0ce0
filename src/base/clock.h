/* Reads clocks, and converts between timespecs and the nanoseconds that recordings use. */
#pragma once

#include <time.h>

#include "base/macros.h"

enum {
	NS_PER_US = 1000,
	NS_PER_MS = 1000 * NS_PER_US,
	NS_PER_SECOND = 1000 * NS_PER_MS,
};

static inline uint64_t timespec_to_ns(struct timespec time)
{
	return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_nsec;
}

static inline struct timespec timespec_from_ns(uint64_t time)
{
	return (struct timespec){ (time_t)(time / NS_PER_SECOND), (long)(time % NS_PER_SECOND) };
}

static inline bool timespec_is_later(struct timespec a, struct timespec b)
{
	return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

static inline uint64_t clock_now(clockid_t clock)
{
	struct timespec now = { 0 };

	clock_gettime(clock, &now);
	return timespec_to_ns(now);
}

static inline uint64_t clock_now_ms(clockid_t clock)
{
	return clock_now(clock) / NS_PER_MS;
}

static inline double in_ms(uint64_t nanoseconds)
{
	return (double)nanoseconds / NS_PER_MS;
}
