/* Parses and tests the argument of --time. A zeroed `struct time_ranges` holds no range. */
#pragma once

#include "session/moment.h"

struct time_range {
	uint64_t first, last; /* nanoseconds, inclusive */
	uint64_t end;	      /* where its duration ends: `last`, or the `first` of the next part */
};

struct time_ranges {
	VEC(struct time_range) list;	/* sorted by `first` */
	VEC(struct moment_range) typed; /* until time_ranges_place() puts them in `list` */
};

/*
 * `text` is either pairs of moments, "START,END START,END", where an end may be left out; or parts
 * of the recording, "10%/2,30%-40%", where 10%/2 is the second tenth.
 */
MUST_CHECK struct error *time_ranges_parse(const char *text, const struct recording_info *info,
					   struct time_ranges *ranges);
/* Places the ranges that wait for the time of the first sample. Until then they hold nothing. */
MUST_CHECK struct error *time_ranges_place(struct time_ranges *ranges,
					   const struct recording_info *info, uint64_t start);
void time_ranges_free(struct time_ranges *ranges);

bool time_ranges_hold(const struct time_ranges *ranges, uint64_t time);
/* Narrows a stretch of time to what the ranges hold of it. Returns false if that is nothing. */
bool time_ranges_clip(const struct time_ranges *ranges, uint64_t *begin, uint64_t *length);
