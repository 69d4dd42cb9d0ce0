/*
 * The workers of a session: each takes a batch, and decodes, resolves and consumes its records.
 * Each has state of its own, which only the thread with that worker number touches.
 */
#pragma once

#include "resolve/frame_store.h"
#include "session/batch.h"
#include "session/consumer.h"
#include "session/filter.h"

struct workers {
	struct consumer *consumer;
	const struct filter *filter; /* or NULL */
	struct frame_store *frames;
	enum arch arch;
	VEC(struct worker_state *) states; /* by worker number; NULL until it gets a batch */
};

/*
 * `workers` must be zeroed, and `arch` is the recording's. Call workers_free() even after a
 * failure.
 */
MUST_CHECK struct error *workers_init(struct workers *workers, unsigned count,
				      struct frame_store *frames, enum arch arch);
void workers_free(struct workers *workers);

/* A batch's task: resolves its samples, unless that has been done, and calls the consumer. */
void workers_run_batch(struct task *task, unsigned worker);
/* A batch's task for a consumer IN_SERIES: resolves its samples, and keeps them in the batch. */
void workers_resolve_batch(struct task *task, unsigned worker);

/*
 * Resolves the samples of user code and consumes nothing, so that their frames exist when the batch
 * is run. That is work for a thread that would otherwise wait for the kernel's symbols.
 */
MUST_CHECK struct error *workers_make_user_frames(const struct batch *batch, unsigned worker);

/* See session_resolve_end(). */
MUST_CHECK struct error *workers_resolve_end(const struct workers *workers, unsigned worker,
					     const struct span *span,
					     const struct resolved_sample **end);

/* Adds up the workers' totals. Lost samples and records stay zero, since no worker sees them. */
struct session_totals workers_totals(const struct workers *workers);
uint64_t workers_chains_broken_by(const struct workers *workers, const struct object *culprit);
