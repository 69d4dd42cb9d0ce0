/* Writing to a pipe, a socket or a device, whose reader may stall, without ignoring the user. */
#pragma once

#include "base/text.h"

/* Embed one in whatever knows that the user wants the recording to end. */
struct stop_request {
	bool (*is_made)(struct stop_request *request); /* once it is, it stays so */
};

/* It waits for the reader for ever, but once a stop is requested only while that keeps reading. */
struct stream_sink {
	struct sink sink;
	const char *name;
	int fd;			   /* the caller's to close */
	size_t safe_size;	   /* the most that one write() takes without blocking */
	struct stop_request *stop; /* may be NULL */
};

/* "-" is standard output. It waits for a FIFO to have a reader, until a stop is requested. */
MUST_CHECK struct error *stream_sink_open(const char *path, struct stop_request *stop,
					  struct stream_sink *stream);
