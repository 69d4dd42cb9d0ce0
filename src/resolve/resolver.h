/*
 * Gives samples their frames, a few dozen samples at a time. Each worker has its own resolver.
 *
 * A large recording has more frames than the CPU's cache holds, and one look-up after another would
 * spend most of its time waiting for memory. So all the look-ups of a window of samples are begun
 * before any is finished, and their waits overlap.
 */
#pragma once

#include "resolve/walker.h"

/* A sample between the two steps. */
struct pending_sample {
	struct record record;
	struct sample sample;
	struct resolved_sample resolved;
	size_t first_entry, stack_entries;
	bool stack_begins_at_ip;
};

/* A zeroed one is closed. */
struct resolver {
	struct frame_store *store;
	VEC(struct stack_entry) stack;
	VEC(struct resolved_branch) branches;
	struct walker walker;
};

/* `arch` is the recording's. */
MUST_CHECK struct error *resolver_init(struct resolver *resolver, struct frame_store *store,
				       enum arch arch);
void resolver_free(struct resolver *resolver);

/* The frame of the sample's ip at once, for a filter. */
MUST_CHECK struct error *resolver_find_leaf(struct resolver *resolver,
					    struct resolved_sample *resolved);

static inline void resolver_begin_window(struct resolver *resolver)
{
	resolver->walker.entries.count = 0;
}

/* What a window's look-ups fetch must still be in the first-level cache when it is used. */
static inline bool resolver_window_is_full(const struct resolver *resolver)
{
	return resolver->walker.entries.count >= 160;
}

/* Needs the record, the sample, the scene and the mode. */
MUST_CHECK struct error *resolver_ask(struct resolver *resolver, struct pending_sample *pending);
MUST_CHECK struct error *resolver_look_up(struct resolver *resolver);
/* Sets the frames of a sample of the window. Its stack and branches hold until the next call. */
MUST_CHECK struct error *resolver_answer(struct resolver *resolver, struct pending_sample *pending);
