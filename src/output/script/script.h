/* The text of `perf script`: a line for each sample, and below it a line for each frame. */
#pragma once

#include "output/script/fields.h"
#include "session/session.h"

struct script_options {
	struct script_field_choice fields;
	bool nanoseconds, full_source_paths;
	uint32_t shown_records; /* a bit for each type of side-band record to print */
};

/* What the session must find out for these options. */
struct resolve_options script_needs(const struct script_options *options,
				    const struct recording_info *info);

/* Runs the session. */
MUST_CHECK struct error *script_print(struct session *session, const struct script_options *options,
				      struct sink *sink);
