/* A run of records that the sequential stage hands to one worker. */
#pragma once

#include "base/arena.h"
#include "base/pool.h"
#include "resolve/consumer.h"
#include "resolve/filter.h"
#include "resolve/resolver.h"

struct batch_item {
	struct record record;
	struct scene *scene;
	/* Set for a counter that a sample read: what it counts, and by how much it rose. */
	const struct event *counted_event;
	uint64_t increase;
};

enum {
	BATCH_ITEMS = 1024,
	WINDOW_SAMPLES = 48,
};

/* What one worker keeps from batch to batch. */
struct worker_state {
	struct resolver resolver;
	struct session_totals totals;
	size_t window_size;
	struct pending_sample window[WINDOW_SAMPLES];
	char padding[CACHE_LINE]; /* keeps the next worker's out of our cache line */
};

/* What all the batches of a run share. */
struct batch_context {
	struct consumer *consumer;
	const struct filter *filter;
	struct worker_state *workers;
};

struct batch {
	struct task task;
	const struct batch_context *context;
	uint64_t number; /* from 1 */
	uint64_t first_sequence;
	size_t count;
	VEC(struct scene *) scenes; /* retained for the items */
	size_t cost, record_bytes;
	struct arena copies; /* of the records that their source does not keep */

	struct text output;
	struct error *error;
	struct batch_item items[]; /* room for BATCH_ITEMS */
};

/* NULL when memory runs out. */
struct batch *batch_create(const struct batch_context *context);

/* Takes in the item that was written after the last. */
MUST_CHECK struct error *batch_accept_draft(struct batch *batch);
bool batch_is_full(const struct batch *batch);

/* The batch's task. */
void batch_run(struct task *task, unsigned worker);

/*
 * Resolves the samples of user code and consumes nothing, so that their frames exist when the batch
 * is run. That is work for a thread that would otherwise wait for the kernel's symbols.
 */
MUST_CHECK struct error *batch_make_user_frames(const struct batch *batch, unsigned worker);

/* Empties it for another use. This too is for the sequential stage alone. */
void batch_clear(struct batch *batch);
void batch_destroy(struct batch *batch);
