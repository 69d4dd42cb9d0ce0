/* The time that `script` prints for a line: its timestamp, or how long after another it comes. */
#pragma once

#include "base/text.h"

enum time_origin {
	SINCE_BOOT,
	SINCE_FIRST_LINE,    /* --reltime */
	SINCE_PREVIOUS_LINE, /* --deltatime */
};

/* Set `origin`. Unless that is SINCE_BOOT, it must see the lines in order, on one thread. */
struct script_clock {
	enum time_origin origin;
	uint64_t reference;
};

/* A span is printed when it has ended, with the time when it began, so this may be negative. */
static inline int64_t script_clock_read(struct script_clock *clock, uint64_t time)
{
	if (clock->origin == SINCE_BOOT || !time)
		return (int64_t)time;

	uint64_t reference = clock->reference ?: time;

	clock->reference = clock->origin == SINCE_FIRST_LINE ? reference : time;
	return (int64_t)(time - reference);
}
