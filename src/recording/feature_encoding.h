/* A recording's info as the bytes that describe it in a file or pipe. The reverse of features.h. */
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

/* For a record whose body will have `size` bytes. */
void put_record_header(struct text *out, uint32_t type, uint16_t misc, size_t size);
/* Then zeros, up to a multiple of `alignment`. */
void put_padded(struct text *out, const void *data, size_t size, size_t alignment);

/* The smallest size that holds every event's attributes: an old perf refuses larger ones. */
size_t stored_attr_size(const struct recording_info *info);
void put_attr(struct text *out, const struct event *event, size_t size);
void put_event_ids(struct text *out, const struct event *event);

/* As a BUILD_ID record, which is also the form of an entry of that feature. */
void put_build_id(struct text *out, const struct recorded_build_id *entry);

/* Returns whether the recording has the feature. Those about storage are left to the writer. */
bool put_feature(struct text *out, const struct recording_info *info, unsigned feature);
