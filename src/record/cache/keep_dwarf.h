/* Keeps in the build-id cache the other files of a program's DWARF: dwz's, a .dwp or .dwo files. */
#pragma once

#include "format/elf/elf_file.h"
#include "record/cache/cache_store.h"

/* The size limit for copying a file that still exists, and for all .dwo files of a program. */
#define MAX_COPIED_SIZE (256 * MIB)

/* A file with DWARF that has been copied to the cache. */
struct kept_dwarf {
	const char *cache;
	const struct cache_entry *entry; /* the program's, whose name is its path */
	const struct elf_file *copy;
	const char *path; /* of the original */
	const char *root; /* the root of both paths, as for file_open() */
};

/* Searches for those files as a reader would, and adds each that it finds to the entry. */
MUST_CHECK struct error *keep_dwarf_companions(const struct kept_dwarf *dwarf);
