/* Parses the lines of /proc/PID/maps. */
#pragma once

#include "base/address.h"
#include "base/scan.h"

struct proc_map {
	struct mapping mapping;
	uint32_t protection, flags; /* as for mmap() */
	uint32_t major, minor;
	uint64_t inode;
	struct slice path; /* may be empty */
};

/* Parses a line such as "55d0a000-55d0c000 r-xp 00002000 fe:01 1234 /usr/bin/cat". */
bool proc_map_parse(struct slice line, struct proc_map *map);

/* Returns the length of a mapped file's path without the kernel's " (deleted)" suffix. */
size_t length_unmarked(struct slice path);
