/* Writes a recording as the one JSON document of `perf data convert --to-json`, as it is read. */
#pragma once

#include "session/session.h"

/* What the session must resolve. Inlined calls are the caller's to add. */
struct resolve_options perf_json_needs(const struct recording_info *info);

MUST_CHECK struct error *perf_json_write(struct session *session, struct sink *sink,
					 uint64_t *sample_count);
