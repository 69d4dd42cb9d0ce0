/* Parses and tests the argument of --time. A zeroed `struct time_ranges` holds no range. */
#pragma once

#include "recording/info.h"

struct time_range {
	uint64_t first, last; /* nanoseconds, inclusive */
};

struct time_ranges {
	VEC(struct time_range) list;
};

/*
 * `text` is either pairs of seconds, "START,END START,END", where an end may be left out; or parts
 * of the recording, "10%/2,30%-40%", where 10%/2 is the second tenth.
 */
MUST_CHECK struct error *time_ranges_parse(const char *text, const struct recording_info *info,
					   struct time_ranges *ranges);
bool time_ranges_hold(const struct time_ranges *ranges, uint64_t time);
