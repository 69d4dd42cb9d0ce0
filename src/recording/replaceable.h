/* What a new recording may take the place of. A recorder locks its file while it writes. */
#pragma once

#include "base/file.h"

/*
 * Refuses what output_check_replaceable() does, a recording that is being written, and a directory
 * that holds anything but a recording.
 */
MUST_CHECK struct error *recording_check_replaceable(const char *path);
/* Checks as recording_check_replaceable(), and leaves the file of records open and locked. */
MUST_CHECK struct error *recording_claim(const char *path, struct file *records);

/* Fails with recording_in_use() if another has the lock. Where locks do not work, it succeeds. */
MUST_CHECK struct error *recording_lock(int fd, const char *path);
struct error *recording_in_use(const char *path);
