/*
 * The file, directory or pipe that a recording is written to. A file gets its name only once
 * sampling is under way, so that a command that cannot start displaces no earlier recording. It is
 * locked while it is written, so that no other recorder takes its name.
 */
#pragma once

#include "base/arena.h"
#include "base/file.h"
#include "record/stream_sink.h"

/* A zeroed struct is closed. */
struct destination {
	const char *name; /* for messages */
	int fd;
	bool is_stream; /* standard output, a FIFO or a device; write to it through `stream` */
	struct stream_sink stream;

	const char *path;
	char *draft; /* a temporary name, if it cannot be an unnamed file */
	bool is_unpublished, has_earlier;
	struct file earlier; /* the recording now at `path`, locked until it is renamed */
	struct arena arena;
};

/* "-" is standard output. A directory gets the records in its file `data`. */
MUST_CHECK struct error *destination_open(const char *path, bool is_directory,
					  struct stop_request *stop,
					  struct destination *destination);
/* Gives the recording its name. An earlier recording of that name becomes NAME.old. */
MUST_CHECK struct error *destination_publish(struct destination *destination);
/* Gives a published recording another name, which must be free. */
MUST_CHECK struct error *destination_rename(struct destination *destination, const char *path);
/* Closes the recording, and removes it unless it was published. */
void destination_close(struct destination *destination);
