/* Stores the running kernel's symbols and modules in the build-id cache. */
#pragma once

#include "record/cache/kernel_lists.h"

/* Stores kallsyms, replacing the copy from the same boot, unless its addresses are hidden. */
MUST_CHECK struct error *cache_store_boot(const char *cache, const struct kernel_lists *lists);
/* Stores one file of a module, unless the cache has it already. */
MUST_CHECK struct error *cache_store_module(const char *cache, const struct kept_member *member);

/* Stores kallsyms and each module's function list. `root` is as for file_open(). */
MUST_CHECK struct error *cache_store_kallsyms(const char *cache, const char *root);
