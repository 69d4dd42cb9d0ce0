/*
 * The preloader loads the symbol and line tables of dsos side by side, ahead of the batches that
 * need them. Without it, every worker would wait for the same table at the same time. Only the
 * sequencer calls it.
 */
#pragma once

#include "machine/thread_context.h"
#include "object/catalog.h"
#include "recording/sample.h"
#include "resolve/options.h"

/* Set `pool` and `options`, and zero the rest. A preloader without a pool is off. */
struct preloader {
	struct pool *pool;
	const struct resolve_options *options;
	struct table loads; /* by object */
	struct arena arena;
	uint64_t samples;
	const struct task *kernel_load; /* the latest load of a kernel, or NULL */
};

/*
 * Starts loading the sample's dso, if that is new. It loads only what the sample will need in any
 * case, so no result depends on it.
 */
MUST_CHECK struct error *preloader_consider(struct preloader *preloader,
					    const struct record *sample,
					    const struct thread_context *context);

/*
 * Whether to consider the next sample. Looking at every one would cost more than it saves, and new
 * dsos turn up most often at the start.
 */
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
