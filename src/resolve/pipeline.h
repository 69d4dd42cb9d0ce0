/* Runs batches on the pool, and passes their output on in order. For the pool's owner alone. */
#pragma once

#include "base/limits.h"
#include "resolve/batch.h"

enum {
	PIPELINE_CAPACITY = 4 * LIMIT_JOBS
};

struct pipeline {
	struct pool *pool;
	struct batch_context context;
	size_t width; /* how many batches the pool is given at a time */
	/* A task that every batch would wait for, or NULL. Meanwhile the owner works ahead. */
	const struct task *obstacle;
	size_t bytes_ahead;

	/* A ring. From `retired` on, they are with the pool; from `launched` on, they wait for it.
	 */
	struct batch *queue[PIPELINE_CAPACITY];
	uint64_t retired, launched, filled;
	struct batch *filling;
	VEC(struct batch *) spares;
	struct text spare_output;
	uint64_t sequence;
};

MUST_CHECK struct error *pipeline_init(struct pipeline *pipeline, struct pool *pool,
				       struct batch_context context);

/* Where the next item is best made: adding it from there copies nothing. */
static inline struct batch_item *pipeline_draft(const struct pipeline *pipeline)
{
	return &pipeline->filling->items[pipeline->filling->count];
}

MUST_CHECK struct error *pipeline_add(struct pipeline *pipeline, const struct batch_item *item);
/* Returns when everything added so far has been consumed and written. */
MUST_CHECK struct error *pipeline_drain(struct pipeline *pipeline);
/* Drops what has not been consumed. */
void pipeline_abandon(struct pipeline *pipeline);
void pipeline_free(struct pipeline *pipeline);
