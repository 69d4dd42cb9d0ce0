/*
 * Sort keys that are made at run time from the fields of a recording's tracepoints.
 *
 * As in perf, such a key belongs to one event, and the tables of other events lack its column.
 * A table of spans has the fields of their begins and their ends.
 */
#pragma once

#include "profile/table/key_list.h"
#include "recording/tracepoint.h"

/*
 * Owns the keys that it has made. Set the first three members of a zeroed one. A key can read the
 * samples of that recording alone, but its names and layout stay valid after the recording has
 * closed.
 */
struct field_keys {
	const struct recording_info *info;
	bool are_of_spans, are_raw;

	bool has_formats; /* they are parsed only when a name is not in the table of keys */
	struct tracepoint_formats formats;
	VEC(struct field_key *) made;
	struct arena arena;
};

/*
 * Adds the keys that `name` stands for. FIELD means that field of every event that has it, and
 * yields a false `was_found` if none has. EVENT.FIELD means one event's, and EVENT.* all its
 * fields; EVENT may be any part of the name that fits only one event. trace_fields means those of
 * all events. A name may end in /raw. `flag` is for errors.
 */
MUST_CHECK struct error *field_keys_add(struct field_keys *keys, struct slice name,
					const char *flag, struct key_list *list, bool *was_found);
/* Adds a form of the key `trace` that lists the fields as they were recorded. */
MUST_CHECK struct error *field_keys_add_raw_trace(struct field_keys *keys,
						  const struct sort_key *trace,
						  struct key_list *list);
void field_keys_free(struct field_keys *keys);

/* Appends the function or variable that a field points into, if it does. */
MUST_CHECK struct error *field_put_symbol(struct session *session,
					  const struct resolved_sample *sample,
					  const struct tracepoint_field *field,
					  struct bytes payload, struct text *out);
