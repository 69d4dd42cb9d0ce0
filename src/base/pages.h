/* Allocates large blocks whose every page will be written. */
#pragma once

#include "base/macros.h"

/*
 * Works like calloc(), but faults all pages in at once. Faulting them one by one costs twice as
 * much, and far more if a page is read before it is written: replacing the zero page interrupts
 * every other thread.
 */
void *calloc_resident(size_t count, size_t item_size);
