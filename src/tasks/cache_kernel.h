/* Keeps what describes the running kernel in the build-id cache. */
#pragma once

#include "base/error.h"

/*
 * The kallsyms of the kernel that runs under `root` (as for file_open()), unless its addresses are
 * hidden. It replaces an earlier one, whose modules were those of another day.
 */
MUST_CHECK struct error *cache_store_kallsyms(const char *cache, const char *root);
