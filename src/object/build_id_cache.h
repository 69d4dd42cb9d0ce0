/*
 * Paths in the build-id cache, which is laid out like perf's ~/.debug:
 * DIRECTORY/NAME/ID/{elf,debug,vdso,kallsyms}, with a link to each entry from .build-id/XX/REST. A
 * file without a build-id has its checksum for an ID. Only perfsym writes the CACHED_* members.
 */
#pragma once

#include <inttypes.h>

#include "base/build_id.h"
#include "base/text.h"

/* Abridged copies of "elf" and "debug"; see format/elf/abridged.h. */
#define CACHED_ABRIDGED_ELF "elf.abridged"
#define CACHED_ABRIDGED_DEBUG "debug.abridged"
/* The companion files of the entry's DWARF. A .dwo is named after the id of its unit. */
#define CACHED_SUPPLEMENT "dwz"
#define CACHED_PACKAGE "dwp"
#define CACHED_SPLIT_UNIT "%016" PRIx64 ".dwo"

/* Appends the path of `member` ("elf", "debug", "vdso", "kallsyms"), which may not exist. */
void build_id_cache_path(struct text *path, const char *cache, const struct build_id *id,
			 const char *member);

/* Appends DIRECTORY/.build-id/XX/REST. /usr/lib/debug has such links too, ending in .debug. */
void build_id_put_path(struct text *path, const char *directory, const struct build_id *id);
