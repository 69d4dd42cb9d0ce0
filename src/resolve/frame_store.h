/* Where frames and functions are resolved and interned. Safe from any thread. */
#pragma once

#include "base/arena.h"
#include "base/table.h"
#include "resolve/frame.h"
#include "resolve/options.h"

/* Set `options`, and zero the rest. */
struct frame_store {
	const struct resolve_options *options;
	pthread_mutex_t lock;
	struct table frames, functions;
	uint32_t frame_count, function_count;
	struct arena arena;
};

enum address_role {
	ADDRESS_EXACT,	/* an instruction that was running */
	ADDRESS_RETURN, /* the one after a call */
	ADDRESS_DATA,
};

MUST_CHECK struct error *frame_store_get(struct frame_store *store, struct object *object,
					 enum cpu_mode mode, struct place place,
					 enum address_role role, const struct frame **frame);

/* The same for whatever code was at a location at `time`. */
MUST_CHECK struct error *frame_store_locate(struct frame_store *store,
					    const struct location *location, uint64_t time,
					    enum address_role role, const struct frame **frame);

void frame_store_free(struct frame_store *store);
