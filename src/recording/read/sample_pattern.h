/*
 * A ring buffer mostly holds consecutive samples with one layout, of a few events. A pattern taken
 * from one sample recognises the others in a few loads, whichever of those events they are of.
 */
#pragma once

#include "recording/sample_id.h"

enum {
	MET_IDS = 1024
};

/* A zeroed pattern matches nothing. */
struct sample_pattern {
	uint8_t id_place, time_place, cpu_place, least_size;
};

/* A cache of the ids that samples have had. A zeroed one is empty. */
struct met_ids {
	struct met_id {
		uint64_t id;
		const struct event *event;
		struct sample_pattern pattern;
	} slots[MET_IDS];
};

/* `record` must come from record_identify(). Only a sample gives a pattern that can match. */
static inline struct sample_pattern sample_pattern_of(const struct recording_info *info,
						      struct met_ids *met,
						      const struct record *record)
{
	if (record->type != RECORD_SAMPLE)
		return (struct sample_pattern){ 0 };

	const struct sample_id_layout *own = &record->event->in_sample;
	const uint8_t *id = record_id_field(info, record);
	struct sample_pattern pattern = {
		.id_place = id ? (uint8_t)(id - record->data) : 0,
		.time_place = own->time,
		.cpu_place = own->cpu,
		.least_size = MAX(own->size, info->events.items[0]->in_sample.size),
	};

	if (record->size < pattern.least_size)
		return (struct sample_pattern){ 0 };
	if (id)
		met->slots[hash_spread(load_u64(id, 0)) % MET_IDS] =
			(struct met_id){ load_u64(id, 0), record->event, pattern };
	return pattern;
}

/*
 * If `bytes` begins with a whole sample that matches, returns its time; otherwise 0. `event` is
 * left as it is if there is only one.
 */
static inline uint64_t sample_pattern_time(struct sample_pattern pattern, const struct met_ids *met,
					   struct bytes bytes, struct record_header *header,
					   const struct event **event)
{
	if (unlikely(!pattern.time_place || bytes.size < RECORD_HEADER_SIZE))
		return 0;
	memcpy(header, bytes.data, sizeof(*header));
	if (unlikely(header->type != RECORD_SAMPLE || header->size < pattern.least_size ||
		     header->size > bytes.size))
		return 0;
	if (pattern.id_place) {
		uint64_t id = load_u64(bytes.data + pattern.id_place, 0);
		const struct met_id *slot = &met->slots[hash_spread(id) % MET_IDS];

		if (unlikely(slot->id != id ||
			     memcmp(&slot->pattern, &pattern, sizeof(pattern)) != 0))
			return 0;
		*event = slot->event;
	}
	return valid_time(load_u64(bytes.data + pattern.time_place, 0));
}
