/* Parses the lines of /proc/PID/maps. */
#pragma once

#include "base/address.h"
#include "base/scan.h"
#include "base/vec.h"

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

struct mapping_list {
	VEC(struct mapping) list;
};

/*
 * Appends the memory of a thread's process in order, or nothing if /proc does not tell. Memory
 * without rights is left out: it cannot be sampled, and is reported again when it gets some.
 */
MUST_CHECK struct error *proc_maps_list_accessible(int32_t tid, struct mapping_list *memory);
