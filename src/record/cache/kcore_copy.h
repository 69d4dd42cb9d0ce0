/* Keeping a running kernel's code, which is not the code in its files. */
#pragma once

#include "base/error.h"

/* Whether this user can read the kcore of `root`, which is as for file_open(). */
MUST_CHECK struct error *kcore_check(const char *root);

/*
 * Creates `directory`, whole or not at all, as perf does: `kallsyms`, `modules`, and a `kcore` with
 * only the code of the kernel, its modules, BPF programs and trampolines. It adds the modules'
 * `build-ids`.
 */
MUST_CHECK struct error *kcore_copy(const char *root, const char *directory);
