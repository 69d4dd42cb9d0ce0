/*
 * A record's event, thread, time and CPU, from a sample or from the trailer of any other record.
 * This is what the sequential stage pays for each sample, so it takes a few loads.
 */
#pragma once

#include "recording/info.h"

#define NO_CPU UINT32_MAX

/*
 * For sources: fills in all of `record` but `offset` and `is_stable` from the whole record at
 * `data`. Returns false for a sample that belongs to none of the events.
 */
bool record_identify(const struct recording_info *info, const uint8_t *data, struct record *record);

/* Where a record keeps the id that tells several events apart, or NULL. */
const uint8_t *record_id_field(const struct recording_info *info, const struct record *record);

/* 0 stands for none. */
static inline uint64_t valid_time(uint64_t recorded)
{
	return recorded == UINT64_MAX ? 0 : recorded;
}

static inline const struct sample_id_layout *sample_id_layout_of(const struct record *record,
								 const struct event *event)
{
	static const struct sample_id_layout none;
	const struct sample_id_layout *layout =
		record->type == RECORD_SAMPLE ? &event->in_sample : &event->in_trailer;

	return likely(record->size >= layout->size) ? layout : &none;
}

/* The field at one of a layout's places, or NULL. */
static inline const uint8_t *sample_id_field(const struct record *record, uint8_t place)
{
	if (!place)
		return NULL;
	return record->data + (record->type == RECORD_SAMPLE ? place : record->size - place);
}

struct sample_id {
	int32_t pid, tid; /* else -1 */
	uint32_t cpu;	  /* else NO_CPU */
	uint64_t id;
};

static ALWAYS_INLINE struct sample_id record_sample_id(const struct record *record)
{
	struct sample_id ids = { .pid = -1, .tid = -1, .cpu = NO_CPU };

	if (unlikely(!record->event))
		return ids;

	const struct sample_id_layout *layout = sample_id_layout_of(record, record->event);

	if (layout->thread) {
		ids.pid = (int32_t)load_u32(sample_id_field(record, layout->thread), 0);
		ids.tid = (int32_t)load_u32(sample_id_field(record, layout->thread), 1);
	}
	if (layout->cpu)
		ids.cpu = load_u32(sample_id_field(record, layout->cpu), 0);
	if (layout->id)
		ids.id = load_u64(sample_id_field(record, layout->id), 0);
	return ids;
}

/*
 * A ring buffer mostly holds one sample after another of the same event. A pattern, taken from one
 * of them, knows the others without looking their id up. A zeroed one matches nothing.
 */
struct sample_pattern {
	uint64_t id;
	uint8_t id_place, time_place, least_size;
};

/* From a record that has been identified. */
struct sample_pattern sample_pattern_of(const struct recording_info *info,
					const struct record *record);

/* The time of the sample that `bytes` begins with, if it is whole and matches. Else 0. */
static inline uint64_t sample_pattern_time(const struct sample_pattern *pattern, struct bytes bytes,
					   struct record_header *header)
{
	if (unlikely(!pattern->time_place || bytes.size < RECORD_HEADER_SIZE))
		return 0;
	memcpy(header, bytes.data, sizeof(*header));
	if (unlikely(header->type != RECORD_SAMPLE || header->size < pattern->least_size ||
		     header->size > bytes.size ||
		     (pattern->id_place &&
		      load_u64(bytes.data + pattern->id_place, 0) != pattern->id)))
		return 0;
	return valid_time(load_u64(bytes.data + pattern->time_place, 0));
}
