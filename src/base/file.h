/*
 * Reads files and directories whose paths are untrusted. Only regular files are opened: a FIFO or a
 * device is refused before it can block or be touched. A path under a root stays under it, whatever
 * `..` and symbolic links it passes through.
 */
#pragma once

#include <sys/stat.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "base/vec.h"

/*
 * An open file. A zeroed struct is a closed file, and `path` is NULL exactly then. It may be a part
 * of the file that `fd` refers to, and the functions here then see only that part.
 */
struct file {
	char *path; /* as the user would type it: the root, then the path under it */
	int fd;
	struct stat status; /* of the whole, but with the size of the part */
	uint64_t offset;    /* where the part begins; 0 for a whole file */
};

/* A whole file in memory, either mapped or copied. A zeroed struct is empty. */
struct contents {
	const uint8_t *data;
	size_t size;
	bool is_mapped;
};

/*
 * Opens a regular file for reading, and leaves `file` closed on failure. `root` is a directory that
 * stands for "/", or NULL for this process's own root.
 */
MUST_CHECK struct error *file_open(const char *root, const char *path, struct file *file);
MUST_CHECK struct error *file_duplicate(const struct file *original, struct file *file);
void file_close(struct file *file);
/*
 * Opens a regular file as file_open() does, but allocates nothing. Returns a descriptor, or -1 with
 * errno set; EBADFD means that the path is not a regular file.
 */
int open_regular(const char *root, const char *path, struct stat *status);

/* Gets the file's present status. Returns false if it cannot. */
bool file_current_status(const struct file *file, struct stat *status);

/* Returns the file's creation time, or its modification time if the file system has none. */
struct timespec file_birth_time(const struct file *file);

static inline bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Whether a file's size and modification time are unchanged. */
static inline bool is_same_version(const struct stat *then, const struct stat *now)
{
	return then->st_size == now->st_size &&
	       timespec_to_ns(then->st_mtim) == timespec_to_ns(now->st_mtim);
}

/* Whether an error from opening a path means only that the path does not exist. */
bool error_is_missing_file(const struct error *error);

/* Reads exactly `size` bytes; a file that ends sooner is an error. */
MUST_CHECK struct error *file_read_at(const struct file *file, uint64_t offset, void *buffer,
				      size_t size);

/*
 * Reads until end of file, as /proc files and pipes need, and appends a NUL. More than `limit`
 * bytes are an error. `name` is for error messages.
 */
MUST_CHECK struct error *fd_read_all(int fd, const char *name, size_t limit,
				     struct contents *contents);
/* Opens a file as file_open() does, and reads it as fd_read_all() does. */
MUST_CHECK struct error *path_read_all(const char *root, const char *path, size_t limit,
				       struct contents *contents);

/*
 * Maps the file, or copies it unless `may_map`. Touching a mapping of a file that has shrunk
 * raises SIGBUS, so only a program that handles the signal should allow it.
 */
MUST_CHECK struct error *file_load(const struct file *file, bool may_map,
				   struct contents *contents);
void contents_free(struct contents *contents);

struct directory_entry {
	char *name;
	bool is_directory; /* false for a symbolic link to a directory */
};

struct directory {
	VEC(struct directory_entry) entries; /* sorted, without . and .. */
};

MUST_CHECK struct error *directory_list(const char *root, const char *path,
					struct directory *directory);
void directory_free(struct directory *directory);

/* Joins a root and a path as file_open() does for `path`. The caller frees the result. */
char *path_under_root(const char *root, const char *path);

/* Returns the part of `path` after its last slash. */
const char *path_base_name(const char *path);
