/* One of the kernel's ring buffers. A zeroed one is not mapped. */
#pragma once

#include <linux/perf_event.h>

#include "base/text.h"

struct ring {
	struct perf_event_mmap_page *control;
	size_t size; /* of the records' area, which follows the control page */
};

/* `pages` is a power of two. Returns false and sets errno if the kernel refuses. */
bool ring_map(struct ring *ring, int fd, size_t pages);
void ring_unmap(struct ring *ring);

/* Moves all its records, each one whole, to the end of `records`. */
void ring_drain(struct ring *ring, struct text *records);
