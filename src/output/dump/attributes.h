/* Events as perf lists them, for `evlist` and --header. */
#pragma once

#include "base/text.h"
#include "recording/info.h"

/*
 * "type = 1 (software), size = 128, ...", with `equals` between names and values. Zeros are left
 * out.
 */
void attributes_print(struct text *text, const struct event *event, const char *equals);

/* "{cycles,instructions}" for the leader of a group, or the name of an event that is in none. */
void group_print(struct text *text, const struct recording_info *info, const struct event *leader);
