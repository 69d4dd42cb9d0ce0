/* Keeping what a recording will need and may not find later, in the build-id cache. */
#pragma once

#include "base/notifier.h"
#include "tasks/record/mapped_files.h"

/*
 * Keeps kallsyms, and of each sampled process the vdso and the files that are gone, lie in a
 * container or are apt to be rebuilt. Short of running out of memory, a failure is a warning.
 */
MUST_CHECK struct error *keep_in_cache(const char *cache, const struct mapped_files *files,
				       const struct notifier *notifier);
