/*
 * A byte_source holds the bytes of one file of a recording. They may be in memory, in a regular
 * file that is mapped or read, or in a pipe.
 */
#pragma once

#include "base/arena.h"
#include "base/file.h"
#include "recording/format.h"

/* A zeroed struct is closed. Close a source even after opening it has failed. */
struct byte_source {
	struct file file; /* its path is the name for messages; the descriptor may be -1 */
	uint64_t size;	  /* UINT64_MAX for a pipe */
	struct timespec created;
	bool is_sequential;
	struct contents memory; /* the whole contents, if they are mapped or loaded */
	bool owns_memory;
	size_t siblings; /* how many other files of the recording are mapped alongside it */
};

/* `root` and `path` are as for file_open(), but with a NULL root the path may be a FIFO. */
MUST_CHECK struct error *byte_source_open(const char *root, const char *path, bool may_map,
					  struct byte_source *input);
MUST_CHECK struct error *byte_source_open_fd(int fd, const char *name, bool may_map,
					     struct byte_source *input);
MUST_CHECK struct error *byte_source_open_bytes(struct bytes bytes, const char *name,
						struct byte_source *input);
/* Opens a second view of `owner`, which must not be sequential and must outlive the view. */
MUST_CHECK struct error *byte_source_share(const struct byte_source *owner,
					   struct byte_source *input);
void byte_source_close(struct byte_source *input);

/* Reads from `least` to `most` bytes, or fewer at the end. A pipe ignores `offset`. */
MUST_CHECK struct error *byte_source_read(const struct byte_source *input, uint64_t offset,
					  void *buffer, size_t least, size_t most, size_t *size);

/*
 * Reads the rest of a pipe into memory, after the `head` that was already read from it.
 * `least_size` is the size that the header claims, so that too large a recording is refused at
 * once.
 */
MUST_CHECK struct error *byte_source_load_pipe(struct byte_source *input, struct bytes head,
					       uint64_t least_size);

static inline bool byte_source_holds(const struct byte_source *input, struct file_section section)
{
	return section.offset <= input->size && section.size <= input->size - section.offset;
}

/*
 * Yields a section in place if the source is in memory, and otherwise a copy in `arena`. The caller
 * has checked it with byte_source_holds().
 */
MUST_CHECK struct error *byte_source_view(const struct byte_source *input,
					  struct file_section section, struct arena *arena,
					  struct bytes *bytes);

/* Drops the resident pages of a mapped section. Reading them again costs a page fault. */
void byte_source_give_back_pages(const struct byte_source *input, struct file_section section);
