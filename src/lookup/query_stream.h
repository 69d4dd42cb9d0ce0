/*
 * Reads queries from a descriptor in batches. A batch ends whenever the input pauses, so a program
 * at the other end of a pipe can write one query and wait for its answer.
 */
#pragma once

#include "base/text.h"
#include "lookup/query.h"

/* Set `fd` and `name`, and zero the rest. The descriptor stays the caller's. */
struct query_stream {
	int fd;
	const char *name; /* for errors */

	struct queries queries; /* the current batch, which borrows from `buffer` */
	bool had_text, has_ended;

	struct text buffer;
	size_t parsed_size; /* the bytes of `buffer` that the current batch came from */
};

/* Waits for input, and replaces the batch with the queries in its whole lines, if any. */
MUST_CHECK struct error *query_stream_read(struct query_stream *stream);
void query_stream_free(struct query_stream *stream);
