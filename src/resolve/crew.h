/* The workers of a session: each takes a batch, and decodes, resolves and consumes its records. */
#pragma once

#include "resolve/batch.h"
#include "resolve/consumer.h"
#include "resolve/filter.h"
#include "resolve/frame_store.h"

struct crew {
	struct consumer *consumer;
	const struct filter *filter;	   /* or NULL */
	VEC(struct crew_member *) members; /* by worker number */
};

/* In a zeroed one. `arch` is the recording's. */
MUST_CHECK struct error *crew_init(struct crew *crew, unsigned size, struct frame_store *store,
				   enum arch arch);
void crew_free(struct crew *crew);

/* A batch's task. */
void crew_run_batch(struct task *task, unsigned worker);

/*
 * Resolves the samples of user code and consumes nothing, so that their frames exist when the batch
 * is run. That is work for a thread that would otherwise wait for the kernel's symbols.
 */
MUST_CHECK struct error *crew_make_user_frames(const struct batch *batch, unsigned worker);

/* All but the losses, which no worker sees. */
struct session_totals crew_totals(const struct crew *crew);
