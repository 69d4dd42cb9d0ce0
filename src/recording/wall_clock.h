/*
 * Relates a recording's timestamps to the wall clock, which stamps files. The CLOCK_DATA feature
 * ties the two clocks together; without it, the times of the recording's own file are the only
 * link. Every function returns zero for a time that is not known.
 */
#pragma once

#include "recording/info.h"

/* Returns the shortest wall-clock time that a span of the recording's clock can have lasted. */
uint64_t span_less_drift(uint64_t span);

/* Converts a timestamp to nanoseconds since 1970. Returns 0 without the CLOCK_DATA feature. */
uint64_t recording_time_of_day(const struct recording_info *info, uint64_t time);

/* Estimates when the recording began, from the times of its file. */
struct timespec recording_beginning(const struct recording_info *info);

/* Whether the file was written over the whole time that its samples span, unlike a copy. */
bool recording_is_original(const struct recording_info *info);

/* Returns the latest wall-clock time at which a record with this timestamp can have been made. */
struct timespec recording_latest_moment(const struct recording_info *info, uint64_t time);
