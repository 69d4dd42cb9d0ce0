/*
 * Finds the processes on this machine that have a file mapped. The process that first mapped a
 * deleted file, or one in a container, may be gone while its child, or another run of the program,
 * still holds that file.
 */
#pragma once

#include "object/store.h"

/* One of the processes that have a certain file mapped as code. */
struct file_holder {
	int32_t pid;
	uint64_t address;
	uint32_t major, minor;
	uint64_t inode;
	const struct file_holder *next; /* of another file with the same name */
};

/*
 * Yields a holder of each file whose base name is that of `path`; the rest of a path depends on the
 * root that it is seen from. /proc is read once for each store, so the caller must check that a
 * holder still has the file.
 */
MUST_CHECK struct error *file_holders_find(struct store_lease *lease, const char *path,
					   const struct file_holder **first);
