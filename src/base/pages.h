/* Large allocations that will be touched all over. */
#pragma once

#include "base/macros.h"

#define HUGE_PAGE_SIZE (2 * MIB)

/*
 * Asks for huge pages, where the range holds any. One such fault costs a tenth of the 512 small
 * ones that it replaces.
 */
void prefer_huge_pages(void *memory, size_t size);

/* Zeroed memory for free(), with that preference; or NULL. */
void *alloc_dense(size_t size);
