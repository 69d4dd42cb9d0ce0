/*
 * Reads a record's event, thread, time and CPU: from the leading fields of a sample, or from the
 * sample_id trailer of any other record. The sequential stage does this for every sample, so it
 * must take only a few loads.
 */
#pragma once

#include "recording/info.h"

#define NO_CPU UINT32_MAX

/*
 * Fills in `record`, except `offset` and `is_stable`, from the whole record at `data`. Returns
 * false for a sample that belongs to none of the events.
 */
bool record_identify(const struct recording_info *info, const uint8_t *data, struct record *record);

/* Returns the record's PERF_SAMPLE_ID field, or NULL if it has none or there is one event. */
const uint8_t *record_id_field(const struct recording_info *info, const struct record *record);

/* Returns 0, which means no time, for a timestamp of all ones. */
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

/* Returns the field at `place`, an offset from a sample_id_layout, or NULL if that is 0. */
static inline const uint8_t *sample_id_field(const struct record *record, uint8_t place)
{
	if (!place)
		return NULL;
	return record->data + (record->type == RECORD_SAMPLE ? place : record->size - place);
}

struct sample_id {
	int32_t pid, tid; /* -1 if not recorded */
	uint32_t cpu;	  /* NO_CPU if not recorded */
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
