/*
 * The build-id cache, laid out like perf's ~/.debug: DIRECTORY/NAME/ID/{elf,debug,vdso,kallsyms},
 * with a link to each entry from .build-id/XX/REST.
 */
#pragma once

#include "base/build_id.h"
#include "base/text.h"

/* Appends the path of `member` ("elf", "debug", "vdso", "kallsyms"), which may not exist. */
void build_id_cache_path(struct text *path, const char *cache, const struct build_id *id,
			 const char *member);

/* Appends DIRECTORY/.build-id/XX/REST. /usr/lib/debug has such links too, ending in .debug. */
void build_id_put_path(struct text *path, const char *directory, const struct build_id *id);
