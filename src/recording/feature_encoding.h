/*
 * Encodes a recording_info as the attributes and feature sections of a perf.data file or pipe.
 * features.h decodes them.
 */
#pragma once

#include "base/text.h"
#include "recording/info.h"

static inline void put_u32(struct text *out, uint32_t value)
{
	text_put(out, &value, sizeof(value));
}

static inline void put_u64(struct text *out, uint64_t value)
{
	text_put(out, &value, sizeof(value));
}

/* Appends the header of a record whose body will have `size` bytes. */
void put_record_header(struct text *out, uint32_t type, uint16_t misc, size_t size);
/* Appends `data`, and pads it with zeros to a multiple of `alignment`. */
void put_padded(struct text *out, const void *data, size_t size, size_t alignment);

/* Appends a string as features store it. Returns false, and appends nothing, for NULL. */
bool put_feature_string(struct text *out, const char *string);

/*
 * Returns the smallest perf_event_attr size that fits every event, but at least that of perf 6.1.
 * An old perf refuses a size larger than it knows.
 */
size_t stored_attr_size(const struct recording_info *info);
void put_attr(struct text *out, const struct event *event, size_t size);
void put_event_ids(struct text *out, const struct event *event);

/* Appends a BUILD_ID record. An entry of the BUILD_ID feature has the same layout. */
void put_build_id(struct text *out, const struct recorded_build_id *entry);

/*
 * Appends a feature's contents, and returns false if the recording lacks it. The features that
 * describe storage (COMPRESSED, DIR_FORMAT and AUXTRACE) are left to the writer.
 */
bool put_feature(struct text *out, const struct recording_info *info, unsigned feature);
