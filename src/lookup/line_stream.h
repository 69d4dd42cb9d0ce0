/*
 * Reads whole lines from a descriptor in batches. A batch ends whenever the input pauses, so a
 * program at the other end of a pipe can write one line and wait for its answer.
 */
#pragma once

#include "base/scan.h"
#include "base/text.h"

/* Set the first three members, and zero the rest. The descriptor stays the caller's. */
struct line_stream {
	int fd;
	const char *name; /* for errors */
	int patience_ms;  /* a shorter pause does not end a batch */

	struct slice lines; /* the current batch; shorten it to leave the rest for the next */
	bool has_paused, has_ended;
	bool ends_within_line; /* its last line is over LIMIT_NAME_LENGTH, and goes on in the next
				*/

	struct text buffer;
};

/* Waits for input, and replaces the batch, which may come out empty. */
MUST_CHECK struct error *line_stream_read(struct line_stream *stream);
void line_stream_free(struct line_stream *stream);
