/* Keeps what describes the running kernel in the build-id cache. */
#pragma once

#include "tasks/kernel_lists.h"

/*
 * The kallsyms of the kernel that runs under `root` (as for file_open()), unless its addresses are
 * hidden. It replaces the one of the same boot, so the functions of each module are also kept by
 * their build-id.
 */
MUST_CHECK struct error *cache_store_kallsyms(const char *cache, const char *root);

/* Unless the cache has it already. */
MUST_CHECK struct error *cache_store_module(const char *cache, const struct kept_member *member);
