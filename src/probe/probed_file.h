/* Finds the file that a uprobe's PATH means. */
#pragma once

#include "base/arena.h"
#include "base/scan.h"

struct probed_path {
	const char *root; /* as for file_open() */
	const char *path;
};

/*
 * A name without a slash is sought among the maps of the process `pid` (unless that is 0), in
 * $PATH, in this folder, and among the libraries that the loader knows: "libc" finds libc.so.6.
 */
MUST_CHECK struct error *probed_file_find(struct slice typed, int32_t pid, struct arena *arena,
					  struct probed_path *found);
