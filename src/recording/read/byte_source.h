/* Where the bytes of a recording are: in memory, in a file that may be mapped, or in a pipe. */
#pragma once

#include "base/arena.h"
#include "base/file.h"
#include "recording/format.h"

/* A zeroed one is closed. */
struct byte_source {
	struct file file; /* its path is the name for messages; the descriptor may be -1 */
	uint64_t size;	  /* UINT64_MAX for a pipe */
	struct timespec created;
	bool is_sequential;
	struct contents memory; /* all of it, if it is in memory */
	bool owns_memory;
	size_t siblings; /* other files that are mapped and read along with it */
};

/* `root` and `path` are as for file_open(), but with a NULL root the path may be a FIFO. */
MUST_CHECK struct error *byte_source_open(const char *root, const char *path, bool may_map,
					  struct byte_source *input);
MUST_CHECK struct error *byte_source_open_fd(int fd, const char *name, bool may_map,
					     struct byte_source *input);
MUST_CHECK struct error *byte_source_open_bytes(struct bytes bytes, const char *name,
						struct byte_source *input);
/* A second view of one that is not sequential, and that must outlive it. */
MUST_CHECK struct error *byte_source_share(const struct byte_source *owner,
					   struct byte_source *input);
void byte_source_close(struct byte_source *input);

/* Reads at least `least` bytes unless it ends first, and at most `most`. A pipe has no offsets. */
MUST_CHECK struct error *byte_source_read(const struct byte_source *input, uint64_t offset,
					  void *buffer, size_t least, size_t most, size_t *size);

/*
 * Moves what is left of a pipe into memory, behind the `head` that was read from it. `least_size`
 * is what the head says of the whole, so that one too large is refused at once.
 */
MUST_CHECK struct error *byte_source_load_pipe(struct byte_source *input, struct bytes head,
					       uint64_t least_size);

static inline bool byte_source_holds(const struct byte_source *input, struct file_section section)
{
	return section.offset <= input->size && section.size <= input->size - section.offset;
}

/* A section that the input holds: in place, or else copied into the arena. */
MUST_CHECK struct error *byte_source_view(const struct byte_source *input,
					  struct file_section section, struct arena *arena,
					  struct bytes *bytes);

/* For a mapped file. Pages given back are still readable, at the cost of a fault. */
void byte_source_give_back_pages(const struct byte_source *input, struct file_section section);
