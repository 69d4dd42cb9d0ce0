/*
 * Opens one auxiliary event on every CPU, to learn of changes in the kernel whatever is being
 * sampled. It has ring buffers of its own, so that a flood of its records displaces no samples.
 */
#pragma once

#include "capture/number_set.h"
#include "capture/ring.h"

struct listener {
	int fd; /* readable as soon as a record comes */
	struct ring ring;
};

/* A zeroed struct is closed, and yields no records. */
struct listeners {
	VEC(struct listener) list;
};

/* The rings have `pages` each, or fewer if less may be locked. On failure none is open. */
MUST_CHECK struct error *listeners_open(struct listeners *listeners, struct perf_event_attr attr,
					const struct number_set *cpus, size_t pages);
void listeners_close(struct listeners *listeners);

typedef struct error *listener_visitor(void *context, const struct perf_event_header *record);

/* Visits the records that have come since the last call, one CPU after another. */
MUST_CHECK struct error *listeners_read(struct listeners *listeners, listener_visitor *visit,
					void *context);
