/* Adds the files that a user names to the build-id cache, and removes them, for `buildid-cache`. */
#pragma once

#include "base/error.h"

/* Copies a program, module or debug file into the cache, unless that build is there already. */
MUST_CHECK struct error *cache_add_file(const char *cache, const char *path);
/* Copies a file into the cache, and replaces any copy of the same build. */
MUST_CHECK struct error *cache_update_file(const char *cache, const char *path);

/* Removes the build that a file has now, or a build-id given in hex. Fails if it is not cached. */
MUST_CHECK struct error *cache_remove_build(const char *cache, const char *path_or_id);
/* Removes every build that is cached under this path or name. Fails if there is none. */
MUST_CHECK struct error *cache_purge_name(const char *cache, const char *name);
MUST_CHECK struct error *cache_purge_all(const char *cache);
