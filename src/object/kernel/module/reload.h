/*
 * A module that was recorded without a build-id may have been rebuilt since, to the same size. On
 * the machine that made the recording, the times of its files and of its load can show that.
 * Anywhere else these checks find nothing.
 */
#pragma once

#include "object/kernel/file_search.h"

/* Against the running kernel's symbols, whose module has the id `loaded`. */
MUST_CHECK struct error *check_loaded_build(const struct object *module,
					    const struct build_id *loaded,
					    struct objection *objection);

MUST_CHECK struct error *check_file_build(const struct object *module,
					  const struct candidate *candidate,
					  struct objection *objection);
