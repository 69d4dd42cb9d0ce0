/* Prints events and their perf_event_attr as perf does, for `evlist` and --header. */
#pragma once

#include "base/text.h"
#include "recording/info.h"

/*
 * Appends "type = 1 (software), size = 128, ...", with `equals` between each name and its value.
 * Fields that are zero are left out, except for type and config.
 */
void attributes_print(struct text *text, const struct event *event, const char *equals);

/* Appends "{cycles,instructions}" for a group's leader, or just the name of an ungrouped event. */
void group_print(struct text *text, const struct recording_info *info, const struct event *leader);
