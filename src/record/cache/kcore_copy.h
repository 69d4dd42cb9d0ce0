/* Copies a running kernel's code, which differs from the code in its files, from /proc/kcore. */
#pragma once

#include "base/error.h"

/* Fails with an explanation unless this user can read kcore. `root` is as for file_open(). */
MUST_CHECK struct error *kcore_check(const char *root);

/*
 * Creates `directory`, whole or not at all, as perf does: `kallsyms`, `modules`, and a `kcore` with
 * only the code of the kernel, its modules, BPF programs and trampolines. It adds the modules'
 * `build-ids`.
 */
MUST_CHECK struct error *kcore_copy(const char *root, const char *directory);
