/* A sink for a pipe, socket or device, which still heeds Ctrl-C when its reader stalls. */
#pragma once

#include "base/text.h"

/* Tells whether the user wants the recording to end. The caller embeds and implements it. */
struct stop_request {
	bool (*is_made)(struct stop_request *request); /* once true, it stays true */
};

/*
 * A write waits for the reader indefinitely. After a stop request, it fails if the reader makes no
 * progress for two seconds.
 */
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
/* Writes to where `fd` leads, through a descriptor of its own. */
MUST_CHECK struct error *stream_sink_on(int fd, const char *name, struct stop_request *stop,
					struct stream_sink *stream);
