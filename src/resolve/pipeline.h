/* Runs batches on the pool, and passes their output on in order. For the pool's owner alone. */
#pragma once

#include "resolve/batch.h"

struct pipeline {
	struct pool *pool;
	struct batch_context context;
	/* A ring. Those from `retired` up to `submitted` are in flight, and the next is filling. */
	VEC(struct batch) batches;
	uint64_t submitted, retired;
	struct batch *filling;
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
