#include "base/pages.h"

#include <sys/mman.h>

void prefer_huge_pages(void *memory, size_t size)
{
	uintptr_t start = align_up((uintptr_t)memory, HUGE_PAGE_SIZE);
	uintptr_t end = ((uintptr_t)memory + size) & ~(HUGE_PAGE_SIZE - 1);

	if (memory && start < end)
		madvise((void *)start, end - start, MADV_HUGEPAGE);
}

void *alloc_dense(size_t size)
{
	void *memory;

	if (size < HUGE_PAGE_SIZE)
		return calloc(1, size);
	if (posix_memalign(&memory, HUGE_PAGE_SIZE, size) != 0)
		return NULL;
	prefer_huge_pages(memory, size);
	return memset(memory, 0, size);
}
