/*
 * Who on this machine runs which files. The process that first mapped a deleted or contained file
 * may be gone while its child, or another run of the program, still holds that file.
 */
#pragma once

#include "base/arena.h"
#include "base/lock.h"
#include "base/table.h"

/* One of the processes that have a certain file mapped as code. */
struct holder {
	int32_t pid;
	uint64_t address;
	uint32_t major, minor;
	uint64_t inode;
	const struct holder *next; /* of another file with the same name */
};

/* A zeroed one has not read /proc yet. It does so once, when first asked. */
struct holders {
	struct once once;
	struct table by_name;
	struct arena arena;
};

/* Only the last part of `path` counts, since the rest depends on the root that it is seen from. */
MUST_CHECK struct error *holders_find(struct holders *holders, const char *path,
				      const struct holder **first);
void holders_free(struct holders *holders);
