/*
 * Filling in a recording's info from what describes it: the sections of a file's header, or the
 * records that stand for them in a pipe. What is malformed is left out.
 */
#pragma once

#include "recording/info.h"

/* A feature's length-prefixed string, in place and untrusted, or "". */
const char *cursor_feature_string(struct cursor *cursor);

static inline struct cursor feature_cursor(const struct recording_info *info, enum feature feature)
{
	return cursor_over(info->features[feature].data, info->features[feature].size,
			   info->is_swapped);
}

/* `attr` may be of any version, and `ids` is an array of words. */
MUST_CHECK struct error *features_add_event(struct recording_info *info, struct bytes attr,
					    struct bytes ids);

/* Decodes info->features[feature]. The events must have been added. */
MUST_CHECK struct error *features_decode(struct recording_info *info, unsigned feature);

/* The body of a BUILD_ID record, or of an entry of that feature. */
MUST_CHECK struct error *features_add_build_id(struct recording_info *info, uint16_t misc,
					       struct cursor body);
