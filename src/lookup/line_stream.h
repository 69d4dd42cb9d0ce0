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

	struct slice lines; /* the current batch */
	bool has_ended;
	bool has_stalled; /* nothing has come that could complete the lines that were held back */
	bool ends_within_line; /* its last line is over LIMIT_NAME_LENGTH, and unfinished */

	struct text buffer;
	bool has_paused;
	uint64_t held_since_ms; /* 0 if no lines are held back */
};

/* Waits for input, and replaces the batch, which may come out empty. */
MUST_CHECK struct error *line_stream_read(struct line_stream *stream);
/* Shortens the batch to `size`, and leaves the rest for the next, which then comes soon. */
void line_stream_hold_back(struct line_stream *stream, size_t size);
void line_stream_free(struct line_stream *stream);
