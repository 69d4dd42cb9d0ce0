/*
 * A module that was recorded without a build-id may have been rebuilt since, so slightly that
 * the samples still fit. On the machine that made the recording, the times of its files and of its
 * load can show that. Anywhere else these checks find nothing.
 */
#pragma once

#include "object/kernel/file_search.h"

/* For a listing of the running kernel. Sets `is_recorded_build` if the times show that. */
MUST_CHECK struct error *check_loaded_build(const struct object *module,
					    struct kernel_listing *listing,
					    struct source_objection *objection);

MUST_CHECK struct error *check_file_build(const struct object *module,
					  const struct kernel_candidate *candidate,
					  struct source_objection *objection);
