/*
 * Checks for a rebuild by file and load times. A module that was recorded without a build-id may
 * have been rebuilt since, so slightly that the samples still fit. The times can show that only on
 * the machine that made the recording; anywhere else these checks find nothing.
 */
#pragma once

#include "object/kernel/file_search.h"

/* Checks the running kernel's kallsyms, and sets `is_recorded_build` if the times prove it. */
MUST_CHECK struct error *check_loaded_build(const struct object *module,
					    struct kallsyms_source *source,
					    struct source_objection *objection);

MUST_CHECK struct error *check_file_build(const struct object *module,
					  const struct kernel_candidate *candidate,
					  struct source_objection *objection);
