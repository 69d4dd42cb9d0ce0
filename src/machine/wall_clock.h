/*
 * When things happened by the clock that stamps files. A recording's own clock is another, so its
 * file's times are the only bridge. What is not known is zero.
 */
#pragma once

#include "recording/info.h"

struct timespec recording_beginning(const struct recording_info *info);

/* Whether its file took as long to write as its samples to take, which a copy does not. */
bool recording_is_original(const struct recording_info *info);

/* The latest that a record with this time can have been made. */
struct timespec recording_latest_moment(const struct recording_info *info, uint64_t time);
