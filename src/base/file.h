/*
 * Reading files whose paths may come from a stranger. Only regular files are opened: a FIFO or a
 * device is refused before it can block or be touched. A path under a root stays under it,
 * whatever `..` and symbolic links it passes through.
 */
#pragma once

#include <sys/stat.h>

#include "base/error.h"
#include "base/text.h"
#include "base/vec.h"

/* A zeroed one is closed. */
struct file {
	char *path; /* as the user would type it: the root, then the path under it */
	int fd;
	struct stat status;
};

/* A whole file in memory. A zeroed one is empty. */
struct contents {
	const uint8_t *data;
	size_t size;
	bool is_mapped;
};

/* `root` is a directory that stands for "/", or NULL for this machine's own view. */
MUST_CHECK struct error *file_open(const char *root, const char *path, struct file *file);
void file_close(struct file *file);
/* The same with no allocation. Like open(2); EBADFD means that it is no regular file. */
int open_regular(const char *root, const char *path, struct stat *status);

/* When it was created, or else, on a file system that does not say, last written. */
struct timespec file_birth_time(const struct file *file);

static inline bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Whether opening failed only because nothing is there. */
bool error_is_missing_file(const struct error *error);

/* Reads exactly `size` bytes; a file that ends sooner is an error. */
MUST_CHECK struct error *file_read_at(const struct file *file, uint64_t offset, void *buffer,
				      size_t size);

/* Reads to the end, as /proc files and pipes need. A NUL follows the data. */
MUST_CHECK struct error *fd_read_all(int fd, const char *name, size_t limit,
				     struct contents *contents);
/* file_open(), then fd_read_all(). */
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
	bool is_directory; /* itself, not through a link */
};

struct directory {
	VEC(struct directory_entry) entries; /* sorted, without . and .. */
};

MUST_CHECK struct error *directory_list(const char *root, const char *path,
					struct directory *directory);
void directory_free(struct directory *directory);

/* The `path` of a struct file, even if it cannot be opened. Free it. */
char *path_under_root(const char *root, const char *path);

/* What follows the last slash. */
const char *path_base_name(const char *path);
