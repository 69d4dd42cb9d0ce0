/* One recording or archive that a user named, and the session that reads it. */
#pragma once

#include "archive/archive.h"

/* A zeroed input is closed. */
struct input {
	const char *path; /* as given */
	struct stored_recording stored;
	const struct recording_info *info;
	struct session *session; /* after input_start() */
};

/*
 * Opening and starting are two steps, since what to resolve may depend on the recording's events.
 * `path` must outlive the input, which the caller closes even after a failure.
 */
MUST_CHECK struct error *input_open(const char *path, const struct session_options *options,
				    struct input *input);
MUST_CHECK struct error *input_start(struct input *input, struct session_options options);
/* In place of input_start(), makes the caller a session on a source that wraps the input's. */
MUST_CHECK struct error *input_create_session(const struct input *input,
					      struct record_source *source,
					      struct session_options options,
					      struct session **session);
void input_close(struct input *input);
