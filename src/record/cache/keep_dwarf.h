/* Keeping the other files that a program's DWARF is spread over: dwz's, a .dwp or .dwo files. */
#pragma once

#include "format/elf/elf_file.h"
#include "record/cache/cache_store.h"

/* Of a file that is copied though it is still in place; of a program's .dwo files together. */
#define MAX_COPIED_SIZE (256 * MIB)

/* A file with DWARF that has been copied to the cache. */
struct kept_dwarf {
	const char *cache;
	const struct cache_entry *entry; /* the program's, whose name is its path */
	const struct elf_file *copy;
	const char *path; /* of the original */
	const char *root; /* that both paths are under, as for file_open() */
};

/* Seeks them as a reader would, and adds those that it finds to the entry. */
MUST_CHECK struct error *keep_dwarf_companions(const struct kept_dwarf *dwarf);
