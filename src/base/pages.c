#include "base/pages.h"

#include <sys/mman.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

/* madvise() needs aligned addresses, and this is a multiple of every page size. */
#define GRAIN (64 * KIB)

void *calloc_resident(size_t count, size_t item_size)
{
	void *memory = reallocarray(NULL, count, item_size);
	uintptr_t start = align_up((uintptr_t)memory, GRAIN);
	uintptr_t end = ((uintptr_t)memory + count * item_size) & ~(GRAIN - 1);

	/* Before Linux 5.14 this fails, and the pages come one by one after all. */
	if (memory && start < end)
		madvise((void *)start, end - start, MADV_POPULATE_WRITE);
	return memory ? memset(memory, 0, count * item_size) : NULL;
}
