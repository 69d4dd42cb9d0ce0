/* Keeps what describes the running kernel in the build-id cache. */
#pragma once

#include "record/cache/kernel_lists.h"

/* The kallsyms, unless its addresses are hidden. It replaces the one of the same boot. */
MUST_CHECK struct error *cache_store_boot(const char *cache, const struct kernel_lists *lists);
/* Unless the cache has it already. */
MUST_CHECK struct error *cache_store_module(const char *cache, const struct kept_member *member);

/* The kallsyms and each module's functions, of the kernel under `root` (as for file_open()). */
MUST_CHECK struct error *cache_store_kallsyms(const char *cache, const char *root);
