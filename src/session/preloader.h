/*
 * Loads the tables of objects side by side, ahead of the batches that need them. Left to those
 * batches, every worker would wait for the same table at the same time. For the sequencer alone.
 */
#pragma once

#include "machine/thread_context.h"
#include "object/catalog.h"
#include "recording/sample.h"
#include "resolve/options.h"

/* Set `pool` and `options`, and zero the rest; without a pool it is off. */
struct preloader {
	struct pool *pool;
	const struct resolve_options *options;
	struct table loads; /* by object */
	struct arena arena;
	uint64_t samples;
	const struct task *kernel_load; /* the latest that was started, or NULL */
};

/* Loads only what the sample will need in any case, so that no result depends on it. */
MUST_CHECK struct error *preloader_consider(struct preloader *preloader,
					    const struct record *sample,
					    const struct thread_context *context);

/* Looking at every sample would cost more than it saves. New objects come most often at first. */
static inline bool preloader_wants_next(struct preloader *preloader)
{
	enum {
		ALL_UNTIL = 1024,
		THEN_ONE_IN = 64,
	};

	return preloader->pool &&
	       (++preloader->samples < ALL_UNTIL || preloader->samples % THEN_ONE_IN == 0);
}

/* Waits for the loads that have begun, and drops the others. */
void preloader_stop(struct preloader *preloader);
void preloader_free(struct preloader *preloader);
