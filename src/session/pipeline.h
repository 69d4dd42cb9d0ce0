/*
 * The pipeline runs batches on the pool, and passes their output on in order. Only the sequencer's
 * thread may call it.
 *
 * Without a boot table, the kernel takes some 50 ms to write /proc/kallsyms, and nearly every batch
 * has a sample that needs it. If the consumer takes samples in any order, kernel samples are set
 * aside meanwhile and the others go on. Otherwise batches pile up, and the frames of their user
 * code are made ahead.
 */
#pragma once

#include "base/limits.h"
#include "base/owner.h"
#include "session/workers.h"

enum {
	PIPELINE_CAPACITY = 4 * LIMIT_JOBS
};

struct pipeline {
	struct pool *pool;
	const struct workers *workers;
	struct owner owner; /* the sequencer's thread, during a run */
	size_t width;	    /* how many batches the pool is given at a time */
	bool unwinds;	    /* set it if samples carry copies of the stack that will be unwound */
	uint64_t sequence, batches_begun;
	struct batch *filling;

	/*
	 * A ring of batches. The pool has those from `retired` to `launched`, and those from
	 * `launched` to `queued` wait for their turn.
	 */
	struct batch *queue[PIPELINE_CAPACITY];
	uint64_t retired, launched, queued;

	const struct task *kernel_load; /* set by the sequencer while kernel symbols load */
	size_t bytes_ahead;		/* of records read during that load */
	VEC(struct batch *) set_aside;

	VEC(struct batch *) spares;
	size_t batch_count;
	struct text spare_output;
};

/* `pipeline` must be zeroed. Call pipeline_free() even after a failure. */
MUST_CHECK struct error *pipeline_init(struct pipeline *pipeline, struct pool *pool,
				       const struct workers *workers);
void pipeline_free(struct pipeline *pipeline);

MUST_CHECK struct error *pipeline_add(struct pipeline *pipeline, const struct batch_item *item);

/* pipeline_submit() and pipeline_set_aside() are the slow paths of pipeline_add_sample(). */
MUST_CHECK struct error *pipeline_submit(struct pipeline *pipeline);
MUST_CHECK struct error *pipeline_set_aside(struct pipeline *pipeline, const struct record *record,
					    struct thread_context *context);

MUST_CHECK static ALWAYS_INLINE struct error *pipeline_add_sample(struct pipeline *pipeline,
								  const struct record *record,
								  struct thread_context *context)
{
	if (unlikely(pipeline->kernel_load) && pipeline->workers->consumer->order == IN_ANY_ORDER &&
	    mode_is_kernel(cpu_mode_of(record->misc)))
		return pipeline_set_aside(pipeline, record, context);
	TRY(batch_add_sample(pipeline->filling, record, context, pipeline->sequence++));
	return unlikely(batch_is_full(pipeline->filling)) ? pipeline_submit(pipeline) : NULL;
}

/* Returns when everything added so far has been consumed and written. */
MUST_CHECK struct error *pipeline_drain(struct pipeline *pipeline);
/* Drops what has not been consumed. */
void pipeline_abandon(struct pipeline *pipeline);
