#include "capture/ring.h"

#include <assert.h>
#include <sys/mman.h>
#include <unistd.h>

/* The kernel reads the tail for every sample, so each store takes a cache line from it. */
#define RELEASE_SIZE (64 * KIB)

bool ring_map(struct ring *ring, int fd, size_t pages)
{
	size_t page_size = (size_t)getpagesize();
	void *mapped =
		mmap(NULL, (pages + 1) * page_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (mapped == MAP_FAILED)
		return false;
	*ring = (struct ring){ mapped, (uint8_t *)mapped + page_size, pages * page_size };
	return true;
}

void ring_unmap(struct ring *ring)
{
	if (ring->control)
		munmap(ring->control, ring->size + (size_t)getpagesize());
	*ring = (struct ring){ 0 };
}

static uint64_t ring_head(const struct ring *ring)
{
	return __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

void ring_begin_pass(struct ring *ring)
{
	if (!ring->control)
		return;
	assert(ring->control->data_tail == ring->released); /* nobody else reads this ring */
	ring->end = ring_head(ring);
}

bool ring_is_drained(const struct ring *ring)
{
	return ring_head(ring) == ring->end;
}

const struct perf_event_header *ring_next(struct ring *ring, union record_buffer *spare)
{
	bool is_over = ring->next == ring->end;

	if (ring->next != ring->released &&
	    (is_over || ring->next - ring->released >= RELEASE_SIZE)) {
		ring->was_full |= ring_head(ring) - ring->released + sizeof(*spare) >= ring->size;
		ring->released = ring->next;
		__atomic_store_n(&ring->control->data_tail, ring->released, __ATOMIC_RELEASE);
	}
	if (is_over)
		return NULL;

	/* Records are aligned, so a header never wraps. */
	size_t start = (size_t)ring->next & (ring->size - 1), room = ring->size - start;
	const struct perf_event_header *header = (const void *)(ring->area + start);

	ring->next += header->size;
	if (likely(header->size <= room))
		return header;
	memcpy(spare->bytes, header, room);
	memcpy(spare->bytes + room, ring->area, header->size - room);
	return &spare->header;
}
