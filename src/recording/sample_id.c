#include "recording/sample_id.h"

/* All events of a recording keep their id in the same place, so the first one can tell where. */
const uint8_t *record_id_field(const struct recording_info *info, const struct record *record)
{
	if (info->events.count - info->derived_event_count < 2)
		return NULL;
	return sample_id_field(record, sample_id_layout_of(record, info->events.items[0])->id);
}

static const struct event *event_of(const struct recording_info *info, const struct record *record)
{
	const struct event *first = info->events.items[0];
	const uint8_t *field = record_id_field(info, record);
	uint64_t id = field ? load_u64(field, 0) : 0;

	/* Records that the recording tool synthesized have the id 0. */
	if (!id)
		return first;

	const struct event *event = table_get(&info->events_by_id, id);

	return event || record->type == RECORD_SAMPLE ? event : first;
}

bool record_identify(const struct recording_info *info, const uint8_t *data, struct record *record)
{
	record_set(record, data);
	if (likely(!record_is_from_tool(record) && info->events.count))
		record->event = event_of(info, record);
	if (unlikely(!record->event))
		return record->type != RECORD_SAMPLE;

	const uint8_t *time =
		sample_id_field(record, sample_id_layout_of(record, record->event)->time);

	record->time = time ? valid_time(load_u64(time, 0)) : 0;
	return true;
}
