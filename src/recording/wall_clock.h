/*
 * When things happened by the clock that stamps files. A recording's own clock is another, and
 * unless it ties the two together, its file's times are the only bridge. What is not known is zero.
 */
#pragma once

#include "recording/info.h"

/* The least that a span by the recording's clock can have lasted. */
uint64_t span_less_drift(uint64_t span);

/* In nanoseconds since 1970; 0 unless the recording ties its clock to the time of day. */
uint64_t recording_time_of_day(const struct recording_info *info, uint64_t time);

struct timespec recording_beginning(const struct recording_info *info);

/* Whether its file took as long to write as its samples to take, which a copy does not. */
bool recording_is_original(const struct recording_info *info);

/* The latest that a record with this time can have been made. */
struct timespec recording_latest_moment(const struct recording_info *info, uint64_t time);
