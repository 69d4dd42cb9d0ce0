/*
 * Which build a new map shows. The kernel gives only an inode, whose number may be reused and whose
 * contents may be overwritten, so the file is looked at as soon as its map is seen.
 */
#pragma once

#include <time.h>

#include "base/file.h"
#include "recording/record.h"

/* Whether it is a user map of something that could be opened. */
bool map_is_of_file(const struct mmap_record *mmap);

/*
 * Gives the map its file's build-id, and opens that file. If it is gone or has no id, `file` stays
 * closed. If it has been overwritten since, the map gets an inode that no file has, so that the
 * new contents never name it. `time` is the map's by `clock`, or 0 if it was there before.
 */
MUST_CHECK struct error *map_identify(struct mmap_record *mmap, clockid_t clock, uint64_t time,
				      struct file *file);
