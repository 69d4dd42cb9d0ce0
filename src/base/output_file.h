/* Writing files so that a failure or a concurrent run never leaves half of one. */
#pragma once

#include <sys/types.h>

#include "base/file.h"

/* A sink on a descriptor that it does not own. */
struct fd_sink {
	struct sink sink;
	int fd;
	const char *name; /* for errors */
};

struct fd_sink fd_sink_on(int fd, const char *name);

/*
 * Written beside its destination and renamed over it by output_file_commit(). A destination that
 * is no regular file, such as /dev/null, is written in place. A zeroed one is closed.
 */
struct output_file {
	struct fd_sink out;
	char *path;
	char *temporary_path;
};

/* `mode` is subject to the umask. */
MUST_CHECK struct error *output_file_create(const char *path, mode_t mode,
					    struct output_file *file);
MUST_CHECK struct error *output_file_commit(struct output_file *file);
/* Discards what was not committed. Suits AUTO(). */
void output_file_close(struct output_file *file);

/* mkdir -p. New directories are private to the user. */
MUST_CHECK struct error *make_private_directories(const char *path);

/*
 * Writes DIRECTORY/NAME in one go, for the user alone to read. It replaces a link, FIFO or device
 * of that name, and never writes through one.
 */
MUST_CHECK struct error *write_private_file(const char *directory, const char *name,
					    struct bytes contents);

/* A file for scratch data that vanishes when it is closed: in $TMPDIR, or else in memory. */
MUST_CHECK struct error *file_create_unnamed(struct file *file);
