/*
 * Where a recording goes. It begins under another name and takes its own once sampling is under
 * way, so that a command that cannot start displaces no earlier recording.
 */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* A zeroed one is closed. */
struct destination {
	const char *name; /* for messages */
	int fd;
	bool is_stream; /* standard output, a FIFO or a device */

	const char *path, *old_path;
	char *draft;
	struct arena arena;
};

/* "-" is standard output. A directory gets the records in its file `data`. */
MUST_CHECK struct error *destination_open(const char *path, bool is_directory,
					  struct destination *destination);
/* Gives it its name. An earlier recording of that name becomes NAME.old. */
MUST_CHECK struct error *destination_publish(struct destination *destination);
/* Discards it unless it was published. */
void destination_close(struct destination *destination);
