/*
 * Sort keys that are made at run time from the fields of a recording's tracepoints.
 *
 * As in perf, such a key belongs to one event, and the tables of other events lack its column.
 */
#pragma once

#include "profile/table/key_list.h"
#include "recording/tracepoint.h"

/*
 * Owns the keys that it has made. Set `info` in a zeroed one. A key can read the samples of that
 * recording alone, but its names and layout stay valid after the recording has closed.
 */
struct field_keys {
	const struct recording_info *info;

	bool has_formats; /* they are parsed only when a name is not in the table of keys */
	struct tracepoint_formats formats;
	VEC(const struct field_key *) made;
	struct arena arena;
};

/*
 * Adds the keys that `name` stands for. FIELD means that field of every event that has it, and
 * yields a false `was_found` if none has. EVENT.FIELD means one event's, and EVENT.* all its
 * fields; EVENT may be any part of the name that fits only one event. `flag` is for errors.
 */
MUST_CHECK struct error *field_keys_add(struct field_keys *keys, struct slice name,
					const char *flag, struct key_list *list, bool *was_found);
void field_keys_free(struct field_keys *keys);
