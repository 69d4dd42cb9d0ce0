/* Tells the time as the kernel stamps it on records: without the offset of a time namespace. */
#pragma once

#include "base/clock.h"

struct event_clock {
	clockid_t id;
	uint64_t offset; /* what this process's time namespace adds to clock_now() */
};

struct event_clock event_clock_of(clockid_t id);

static inline uint64_t event_clock_now(struct event_clock clock)
{
	return clock_now(clock.id) - clock.offset;
}
