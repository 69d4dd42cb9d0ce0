#include "capture/ring.h"

#include <sys/mman.h>
#include <unistd.h>

bool ring_map(struct ring *ring, int fd, size_t pages)
{
	size_t page_size = (size_t)getpagesize();
	void *mapped =
		mmap(NULL, (pages + 1) * page_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (mapped == MAP_FAILED)
		return false;
	*ring = (struct ring){ mapped, pages * page_size };
	return true;
}

void ring_unmap(struct ring *ring)
{
	if (ring->control)
		munmap(ring->control, ring->size + (size_t)getpagesize());
	*ring = (struct ring){ 0 };
}

void ring_drain(struct ring *ring, struct text *records)
{
	const char *area = (const char *)ring->control + getpagesize();
	uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
	uint64_t tail = ring->control->data_tail;
	size_t start = (size_t)tail & (ring->size - 1), size = (size_t)(head - tail);
	size_t before_wrap = MIN(size, ring->size - start);

	if (!size || !text_reserve(records, size))
		return;
	text_put(records, area + start, before_wrap);
	text_put(records, area, size - before_wrap);
	__atomic_store_n(&ring->control->data_tail, head, __ATOMIC_RELEASE);
}
