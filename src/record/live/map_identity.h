/*
 * Finds out which build of a file a new map shows. The kernel may give only an inode, whose number
 * can be reused and whose contents can be overwritten, so the file is read as soon as its map is
 * seen.
 */
#pragma once

#include "base/file.h"
#include "capture/event_clock.h"
#include "recording/record.h"

/* Tells one build of a file from others. A zeroed struct means that the file is no program. */
struct build_identity {
	struct build_id id;
	uint64_t checksum; /* only if it has no build-id; see checksum.h */
};

/* Whether the file's current contents are that build. */
bool build_is_in(const struct build_identity *build, const struct file *file);
/* Returns the build's key in the build-id cache, which has size 0 for a zeroed build. */
struct build_id build_cache_id(const struct build_identity *build);

struct build_identity map_build(const struct mmap_record *mmap);
void map_set_build(struct mmap_record *mmap, const struct build_identity *build);

/* Whether a user map's path names a file, rather than anonymous or special memory. */
bool map_is_of_file(const struct mmap_record *mmap);

/*
 * Stores the file's identity in `mmap`, and opens the file unless it is no program. Fails if the
 * file cannot be reached. If it has been overwritten since it was mapped, the map gets an inode
 * that no file has, so that the new contents never name it. `time` is the map's by `clock`, or 0 if
 * it predates the recording.
 *
 * A map of a library in a zip becomes a map of that library, whose path is then held by `path`.
 */
MUST_CHECK struct error *map_open(struct mmap_record *mmap, struct event_clock clock, uint64_t time,
				  struct file *file, struct text *path);

/* Works like map_open(), but a file that cannot be reached is no error, and stays closed. */
MUST_CHECK struct error *map_identify(struct mmap_record *mmap, struct event_clock clock,
				      uint64_t time, struct file *file, struct text *path);
