/*
 * Decodes the attributes and feature sections of a perf.data header into a recording_info. In a
 * pipe, the same data arrives as records. Malformed entries are skipped.
 */
#pragma once

#include "recording/info.h"

/* Consumes a length-prefixed string, and returns it in place (untrusted), or "" on overrun. */
const char *cursor_feature_string(struct cursor *cursor);

static inline struct cursor feature_cursor(const struct recording_info *info, enum feature feature)
{
	return cursor_over(info->features[feature].data, info->features[feature].size,
			   info->is_swapped);
}

/* Adds an event from a stored perf_event_attr of any size and its array of 64-bit ids. */
MUST_CHECK struct error *features_add_event(struct recording_info *info, struct bytes attr,
					    struct bytes ids);

/* Decodes info->features[feature]. The events must have been added. */
MUST_CHECK struct error *features_decode(struct recording_info *info, unsigned feature);

/* Adds a build-id from the body of a BUILD_ID record, or of an entry of that feature. */
MUST_CHECK struct error *features_add_build_id(struct recording_info *info, uint16_t misc,
					       struct cursor body);
