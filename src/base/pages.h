/* Large allocations that will be written all over. */
#pragma once

#include "base/macros.h"

/*
 * As calloc(), with the pages faulted in at once. One by one they cost twice as much, and far more
 * if a page is read before it is written: replacing the zero page interrupts every other thread.
 */
void *calloc_resident(size_t count, size_t item_size);
