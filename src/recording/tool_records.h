/* The tool's records that add to a recording's info: most of them replace the header in a pipe. */
#pragma once

#include "recording/read/stream.h"

/* A zeroed one is ready. */
struct tool_records {
	struct sink sink;
	struct text gathered; /* tracing data, which no single record can hold */
};

/* Whether it only adds an event, an event's ids or a build-id, and changes nothing else. */
bool record_appends_to_info(const struct record *record);

/* `record` is the last one from `stream`, of any type. Of each feature, the first one counts. */
MUST_CHECK struct error *tool_records_apply(struct tool_records *state, struct recording_info *info,
					    struct record_stream *stream,
					    const struct record *record);
void tool_records_free(struct tool_records *state);
