/*
 * Writes output files atomically: a failure, a signal or a concurrent run never leaves half a file,
 * and a valuable file such as a program is never overwritten.
 *
 * A file has no name while it is written, so it vanishes with the process and needs no signal
 * handler. Signals are blocked only while the calling thread gives the file its name.
 */
#pragma once

#include <sys/types.h>

#include "base/file.h"
#include "base/file_access.h"

/* A sink that writes to a descriptor. The descriptor and the name stay the caller's. */
struct fd_sink {
	struct sink sink;
	int fd;
	const char *name; /* for errors */
};

struct fd_sink fd_sink_on(int fd, const char *name);

/* What happens if a file with the output's name exists already. */
enum earlier_file {
	EARLIER_REPLACED, /* it is replaced; the new file gets no wider permissions */
	EARLIER_KEPT,	  /* it becomes NAME.old, replacing any NAME.old */
	EARLIER_REFUSES,  /* it stays, and writing the new file fails */
};

/* Zeroed options ask for a private file that this user owns. */
struct output_options {
	enum earlier_file earlier;
	/*
	 * An optional check on top of output_check_replaceable(). If it is NULL, a directory is
	 * never replaced.
	 */
	struct error *(*check_replaceable)(const char *path);

	struct file_access access;
	mode_t umask;
	uid_t owner; /* if not 0, root gives the file to this user and to `group` */
	gid_t group;
};

/*
 * A file that is being written. A zeroed struct is closed. A device, a FIFO or a path such as
 * /dev/stdout is written in place, and has `is_stream` set.
 */
struct output_file {
	struct fd_sink out; /* unless `is_stream`, an empty regular file */
	bool is_stream;
	char *path;
	struct output_options options;
};

MUST_CHECK struct error *output_file_create(const char *path, const struct output_options *options,
					    struct output_file *file);
/* Gives the finished file its name, without changing its modification time. */
MUST_CHECK struct error *output_file_commit(struct output_file *file);

/*
 * For a file whose name depends on its contents. output_file_add() puts it at `path`, under the
 * directory, unless that is taken: of any runs that try at once, one succeeds. It creates the
 * directories between, and leaves the file open for reading.
 */
MUST_CHECK struct error *output_file_create_in(const char *directory,
					       const struct output_options *options,
					       struct output_file *file);
MUST_CHECK struct error *output_file_add(struct output_file *file, const char *path,
					 bool *is_added);

/* Closes the file, and discards it unless it was committed or added. */
void output_file_close(struct output_file *file);

/*
 * A new private directory that appears only once all its files are written. Set `path`, and zero
 * the other members.
 */
struct output_directory {
	const char *path;
	VEC(struct output_file) files;
};

/* Adds a file, whose `name` may contain slashes. `out` is valid until the directory closes. */
MUST_CHECK struct error *output_directory_add(struct output_directory *directory, const char *name,
					      struct fd_sink *out);
MUST_CHECK struct error *output_directory_commit(struct output_directory *directory);
void output_directory_close(struct output_directory *directory);

/* Fails if `path` is an ELF file, an unreadable executable or read-only, even for root. */
MUST_CHECK struct error *output_check_replaceable(const char *path);
/*
 * Renames `path` to PATH.old, or removes it if it is an empty file. The caller must have checked
 * that both names may be replaced.
 */
MUST_CHECK struct error *output_keep_earlier(const char *path);

/*
 * open_unnamed_beside() creates a private, unnamed file in the directory of `neighbour`, and
 * link_unnamed() names it. They fail as open(2) and link(2) do. NFS and FAT give EOPNOTSUPP.
 */
int open_unnamed_beside(const char *neighbour);
int link_unnamed(int fd, const char *name);

/* Works like `mkdir -p`. New directories are private to the user. */
MUST_CHECK struct error *make_private_directories(const char *path);
/* Works like `mkdir -p`. New directories get the umask's mode, and the owner in `options`. */
MUST_CHECK struct error *make_output_directories(const char *path,
						 const struct output_options *options);

/*
 * Writes DIRECTORY/NAME in one go, for the user alone to read. It replaces any file, link, FIFO or
 * device of that name, and never writes through one.
 */
MUST_CHECK struct error *write_private_file(const char *directory, const char *name,
					    struct bytes contents);

/* Creates a scratch file that vanishes when it is closed, in $TMPDIR or else in memory. */
MUST_CHECK struct error *file_create_unnamed(struct file *file);
