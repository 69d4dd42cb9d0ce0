/*
 * Prints a recording as `perf script` does: a line for each sample, and below it a line for each
 * frame. Workers format the samples in parallel, and the session writes their text in time order.
 */
#pragma once

#include "output/script/fields.h"
#include "session/session.h"

struct script_options {
	struct script_field_choice fields;
	bool nanoseconds, full_source_paths;
	uint32_t shown_records; /* 1 << type for each type of side-band record to print */
};

/* Returns what a session must resolve for script_print() to print these options. */
struct resolve_options script_needs(const struct script_options *options,
				    const struct recording_info *info, bool has_spans);

/* Runs the session, which was created with script_needs(), and prints its samples to `sink`. */
MUST_CHECK struct error *script_print(struct session *session, const struct script_options *options,
				      struct sink *sink);
