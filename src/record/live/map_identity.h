/*
 * Which build a new map shows. The kernel gives only an inode, whose number may be reused and whose
 * contents may be overwritten, so the file is looked at as soon as its map is seen.
 */
#pragma once

#include <time.h>

#include "base/file.h"
#include "recording/record.h"

/* What tells a file from other builds. A zeroed one is that of no program. */
struct build_identity {
	struct build_id id;
	uint64_t checksum; /* if it has no id; see object/checksum.h */
};

/* Whether the file is that build now. */
bool build_is_in(const struct build_identity *build, const struct file *file);
/* Its size is 0 for no program. */
struct build_id build_cache_id(const struct build_identity *build);

struct build_identity map_build(const struct mmap_record *mmap);
void map_set_build(struct mmap_record *mmap, const struct build_identity *build);

/* Whether it is a user map of something that could be opened. */
bool map_is_of_file(const struct mmap_record *mmap);

/*
 * Gives the map its file's build, and opens that file unless it is no program. It fails if the file
 * is out of reach. If it has been overwritten since, the map gets an inode that no file has, so
 * that the new contents never name it. `time` is the map's by `clock`, or 0 if it was there before.
 */
MUST_CHECK struct error *map_open(struct mmap_record *mmap, clockid_t clock, uint64_t time,
				  struct file *file);

/* As map_open(), but a file that is out of reach only stays closed. */
MUST_CHECK struct error *map_identify(struct mmap_record *mmap, clockid_t clock, uint64_t time,
				      struct file *file);
