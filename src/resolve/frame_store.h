/*
 * The frame store makes and interns a session's frames and functions. It is safe from any thread,
 * and finding what exists takes no lock. A frame is completed under the lock, and never changes
 * once it is in a frame set.
 */
#pragma once

#include "base/arena.h"
#include "base/table.h"
#include "resolve/frame_set.h"
#include "resolve/stack_filter.h"

/* Set `options` and `filter`, and zero the rest. */
struct frame_store {
	const struct resolve_options *options;
	const struct stack_filter *filter; /* or NULL. With one, no addresses may be merged */
	struct shared_table sets, functions;

	pthread_mutex_t lock; /* held to add anything, and guards what follows */
	struct frame_set *newest_set;
	struct table inlined_functions;
	VEC(const struct function *) functions_by_id;
	struct frame_list frames_by_id;
	size_t published_count; /* frames with lower ids may be in use by other threads */
	struct frame *absent;
	struct arena arena;
};

/* Finds the frame of an address as a thread saw it at `time`. */
MUST_CHECK struct error *frame_store_at(struct frame_store *store,
					const struct thread_context *context, enum cpu_mode mode,
					enum address_role role, struct runtime_addr address,
					uint64_t time, const struct frame **frame);
/* Finds the frame whose function `is_absent`. */
MUST_CHECK struct error *frame_store_absent(struct frame_store *store, const struct frame **frame);

void frame_store_free(struct frame_store *store);

/* Finds the set, or makes it. */
MUST_CHECK struct error *frame_store_set(struct frame_store *store, struct object *object,
					 enum cpu_mode mode, enum address_role role,
					 struct frame_set **set);

/* Finds the frame, or makes it. */
MUST_CHECK struct error *frame_store_get(struct frame_store *store, struct frame_set *set,
					 struct place place, const struct frame **frame);
