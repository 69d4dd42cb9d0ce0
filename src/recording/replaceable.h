/*
 * Checks whether a new recording may replace what is at its path. A recorder holds an flock() on
 * its file while it writes, so that no other recorder replaces it.
 */
#pragma once

#include "base/file.h"

/*
 * Fails for whatever output_check_replaceable() refuses, for a recording that is being written, and
 * for a directory that is not a recording.
 */
MUST_CHECK struct error *recording_check_replaceable(const char *path);
/*
 * Checks `path` as recording_check_replaceable() does. If a recording is there and can be opened,
 * its data file is left open and locked in `records`, which the caller closes.
 */
MUST_CHECK struct error *recording_claim(const char *path, struct file *records);

/*
 * Locks a recording, or fails with recording_in_use() if another process holds the lock. It
 * succeeds on a file system without locks.
 */
MUST_CHECK struct error *recording_lock(int fd, const char *path);
struct error *recording_in_use(const char *path);
