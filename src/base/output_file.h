/*
 * Writing files so that a failure, a signal or a concurrent run never leaves half of one, and so
 * that none takes the place of a file that is dear.
 *
 * A file has no name while it is written, so it vanishes with the process, and no signal needs a
 * handler. Signals only wait while the calling thread gives it its name.
 */
#pragma once

#include <sys/types.h>

#include "base/file.h"
#include "base/file_access.h"

/* A sink on a descriptor that it does not own. */
struct fd_sink {
	struct sink sink;
	int fd;
	const char *name; /* for errors */
};

struct fd_sink fd_sink_on(int fd, const char *name);

/* What becomes of a file that has the name already. */
enum earlier_file {
	EARLIER_REPLACED, /* and the new one grants no more than it did */
	EARLIER_KEPT,	  /* as NAME.old, in place of the one before it */
	EARLIER_REFUSES,  /* the new one is not written */
};

/* A zeroed one asks for a private file of our own. */
struct output_options {
	enum earlier_file earlier;
	/* May refuse more than output_check_replaceable(). Without it, directories are refused. */
	struct error *(*check_replaceable)(const char *path);

	struct file_access access;
	mode_t umask;
	uid_t owner; /* with `group`, whom root gives it to; 0 for nobody */
	gid_t group;
};

/* A zeroed one is closed. A device, a FIFO or /dev/stdout and the like are written in place. */
struct output_file {
	struct fd_sink out; /* unless `is_stream`, an empty regular file */
	bool is_stream;
	char *path;
	struct output_options options;
};

MUST_CHECK struct error *output_file_create(const char *path, const struct output_options *options,
					    struct output_file *file);
/* Gives it its name. It keeps its modification time. */
MUST_CHECK struct error *output_file_commit(struct output_file *file);
/* Discards what was not committed. Suits AUTO(). */
void output_file_close(struct output_file *file);

/* A new private directory that appears with all its files. Set `path`, and zero the rest. */
struct output_directory {
	const char *path;
	VEC(struct output_file) files;
};

/* `name` may lead through subdirectories. The sink lasts until the directory is closed. */
MUST_CHECK struct error *output_directory_add(struct output_directory *directory, const char *name,
					      struct fd_sink *out);
MUST_CHECK struct error *output_directory_commit(struct output_directory *directory);
void output_directory_close(struct output_directory *directory);

/* Refuses an ELF file, a program that we may not read, and a read-only file, even to root. */
MUST_CHECK struct error *output_check_replaceable(const char *path);
/* Moves what is at `path`, unless it is an empty file, to PATH.old. Check both names first. */
MUST_CHECK struct error *output_keep_earlier(const char *path);

/*
 * A private file without a name, in the directory that holds `neighbour`, and the call that names
 * it. They fail as open(2) and link(2) do; EOPNOTSUPP is the answer of NFS and FAT.
 */
int open_unnamed_beside(const char *neighbour);
int link_unnamed(int fd, const char *name);

/* mkdir -p. New directories are private to the user. */
MUST_CHECK struct error *make_private_directories(const char *path);

/*
 * Writes DIRECTORY/NAME in one go, for the user alone to read. It replaces any file, link, FIFO or
 * device of that name, and never writes through one.
 */
MUST_CHECK struct error *write_private_file(const char *directory, const char *name,
					    struct bytes contents);

/* A file for scratch data that vanishes when it is closed: in $TMPDIR, or else in memory. */
MUST_CHECK struct error *file_create_unnamed(struct file *file);
