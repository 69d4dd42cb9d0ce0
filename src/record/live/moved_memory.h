/*
 * Recognizes a file's code that a process has moved onto anonymous huge pages, while the memory can
 * still be compared with the file. The recording then needs no samples to vouch for it, and perf
 * can name the code too.
 */
#pragma once

#include "base/text.h"
#include "capture/event_clock.h"
#include "recording/record.h"

/*
 * If an anonymous map holds the bytes of the file that lies next to it, makes it a map of that
 * file, with MAP_ANONYMOUS among its flags to say so. `path` then holds the new path. `clock` and
 * `time` are as for map_open().
 */
MUST_CHECK struct error *map_restore_moved_file(struct mmap_record *mmap, struct event_clock clock,
						uint64_t time, struct text *path);
