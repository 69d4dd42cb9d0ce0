/*
 * The ends of a range of --time, as users type them: a timestamp, a time since the first sample, or
 * a time of day. Only the first can be put on the recording's clock before a sample has been read.
 */
#pragma once

#include <time.h>

#include "recording/info.h"

enum moment_kind {
	MOMENT_OPEN,	    /* it was left out */
	MOMENT_TIMESTAMP,   /* 8466.5 */
	MOMENT_FROM_START,  /* +2.5, 2.5s or 300ms */
	MOMENT_TIME_OF_DAY, /* 14:30, 14:30:05.25 or 2027-01-02 14:30, and perhaps Z or +01:00 */
};

struct moment {
	enum moment_kind kind;
	uint64_t nanoseconds; /* of a time of day: since midnight */
	struct tm date;	      /* only the year, month and day; zeroed if none was given */
	bool is_utc;
	int64_t offset; /* with `is_utc`: how many seconds its zone is ahead */
};

struct moment_range {
	struct moment from, to;
};

/* Takes "START,END" off the front of `text`. An error gives only the cause. */
MUST_CHECK struct error *moment_range_parse(const char **text, const struct recording_info *info,
					    struct moment_range *range);

/* Yields the timestamps of both ends. `start` is that of the first sample. */
MUST_CHECK struct error *moment_range_place(const struct moment_range *range,
					    const struct recording_info *info, uint64_t start,
					    uint64_t *first, uint64_t *last);
