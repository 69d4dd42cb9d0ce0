/* Finds the source text of samples, for the field srccode. It is for one thread at a time. */
#pragma once

#include "profile/code/source_text.h"
#include "session/session.h"

/* Set `session` and `files.recording`, and zero the rest. */
struct sampled_source {
	struct session *session;
	struct source_files files;
	struct table texts;	 /* by the frames' ids */
	struct table last_lines; /* by tid: the frame whose line was printed last */
	struct table withheld;	 /* the hashes of the paths that have been warned about */
	struct arena arena;
};

void sampled_source_free(struct sampled_source *source);

/* Yields the text of the innermost line of a frame with lines, or NULL if it is not known. */
MUST_CHECK struct error *sampled_source_text(struct sampled_source *source,
					     const struct frame *frame, const char **text);

/* Appends "|LINE TEXT", as perf does, if the sample's thread has moved on to another line. */
MUST_CHECK struct error *script_put_source(struct text *out, struct sampled_source *source,
					   const struct resolved_sample *sample);
