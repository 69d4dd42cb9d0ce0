/*
 * Reads one of the kernel's perf ring buffers in place. The kernel writes data_head, and a single
 * reader writes data_tail. A zeroed ring is not mapped, and yields no records.
 */
#pragma once

#include <linux/perf_event.h>

#include "base/macros.h"

struct ring {
	struct perf_event_mmap_page *control;
	const uint8_t *area; /* the data pages */
	size_t size;
	uint64_t released, next, end; /* byte positions that never wrap; `released` is data_tail */
	bool was_full; /* it has had too little room for the largest record; its reader clears this
			*/
};

/* Room for any record. */
union record_buffer {
	struct perf_event_header header;
	uint8_t bytes[UINT16_MAX];
};

/* `pages` is a power of two. Returns false and sets errno if the kernel refuses. */
bool ring_map(struct ring *ring, int fd, size_t pages);
void ring_unmap(struct ring *ring);

/* Begins a pass over the records that are there now. */
void ring_begin_pass(struct ring *ring);
/*
 * Returns the next record of the pass, or NULL. It is valid until the next call, and is copied into
 * `spare` if it wraps around. Space is returned to the kernel as the pass goes on.
 */
const struct perf_event_header *ring_next(struct ring *ring, union record_buffer *spare);
/* Whether nothing has been written since the last pass began. */
bool ring_is_drained(const struct ring *ring);
