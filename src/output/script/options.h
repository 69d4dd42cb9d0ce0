/* What `script` is asked to print, and what follows from that for its text and its JSON alike. */
#pragma once

#include "output/script/fields.h"
#include "output/script/times.h"
#include "resolve/options.h"
#include "session/consumer.h"

struct script_options {
	struct script_field_choice fields;
	enum time_origin time_origin;
	bool nanoseconds, full_source_paths;
	uint32_t shown_records; /* 1 << type for each type of side-band record to print */
};

/* Returns what a session must resolve to print these options. */
struct resolve_options script_needs(const struct script_options *options,
				    const struct recording_info *info, bool has_spans);

/* Lines are formatted in parallel, unless one depends on those before it. */
enum consumer_order script_order(const struct script_options *options);

static inline bool script_shows_record(const struct script_options *options,
				       const struct record *record)
{
	return record->type < 32 && options->shown_records & 1U << record->type;
}

/* Returns the event whose fields begin the line of a side-band record, or NULL. */
static inline const struct event *script_event_of(const struct record *record,
						  const struct recording_info *info)
{
	return record->event ?: info->events.count ? info->events.items[0] : NULL;
}
