/*
 * Relates a recording's timestamps to the wall clock, which stamps files. The CLOCK_DATA feature
 * ties the two clocks together; without it, the times of the recording's own file are the only
 * link. Every function returns zero for a time that is not known.
 */
#pragma once

#include "base/text.h"
#include "recording/info.h"

/* Follows the path of a recording without the CLOCK_DATA feature, in an error. */
#define NO_CLOCK_REFERENCE \
	"has no times of day; they need perfsym record, or perf record -k monotonic"

static inline bool recording_has_clock(const struct recording_info *info)
{
	return info->features[FEATURE_CLOCK_DATA].data;
}

/* Returns the shortest wall-clock time that a span of the recording's clock can have lasted. */
uint64_t span_less_drift(uint64_t span);

/* Converts a timestamp to nanoseconds since 1970. Returns 0 without the CLOCK_DATA feature. */
uint64_t recording_time_of_day(const struct recording_info *info, uint64_t time);

enum date_style {
	DATE_MICROSECONDS, /* 2027-01-02 14:30:05.123456 */
	DATE_NANOSECONDS,
	DATE_ISO, /* 2027-01-02T14:30:05.123456789+01:00 */
};

/* Appends nanoseconds since 1970 as a date and a time in the local time zone. */
void put_time_of_day(struct text *text, uint64_t time, enum date_style style);

/* Estimates when the recording began, from the times of its file. */
struct timespec recording_beginning(const struct recording_info *info);

/* Whether the file was written over the whole time that its samples span, unlike a copy. */
bool recording_is_original(const struct recording_info *info);

/* Returns the latest wall-clock time at which a record with this timestamp can have been made. */
struct timespec recording_latest_moment(const struct recording_info *info, uint64_t time);
