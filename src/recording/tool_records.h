/*
 * Applies the tool records that add to a recording_info, such as HEADER_ATTR and HEADER_FEATURE.
 * Most of them stand in for the file header in a pipe.
 */
#pragma once

#include "recording/read/stream.h"

/* The state between records. A zeroed struct is ready for use. */
struct tool_records {
	struct sink sink;
	struct text gathered; /* tracing data, which no single record can hold */
};

/* Whether a record only appends an event, event ids or a build-id to the info. */
bool record_appends_to_info(const struct record *record);

/*
 * Applies the record that `stream` yielded last, and ignores types that do not concern the info. If
 * a feature comes twice, the first copy wins.
 */
MUST_CHECK struct error *tool_records_apply(struct tool_records *state, struct recording_info *info,
					    struct record_stream *stream,
					    const struct record *record);
void tool_records_free(struct tool_records *state);
