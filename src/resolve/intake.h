/*
 * A session's sequential stage. It takes the records in time order, applies the side-band ones to
 * the machine, and hands each sample to the pipeline with the scene of its moment.
 */
#pragma once

#include "machine/machine.h"
#include "resolve/counters.h"
#include "resolve/pipeline.h"
#include "resolve/preloader.h"

struct intake {
	struct record_source *source;
	struct machine *machine;
	const struct recent_scenes *recent_scenes; /* the machine's */
	struct counters counters;
	struct pipeline pipeline;
	struct preloader preloader; /* off until it is given a pool */
	uint64_t lost_samples, lost_records, off_cpu_samples;
};

/* In a zeroed one. */
MUST_CHECK struct error *intake_init(struct intake *intake, struct record_source *source,
				     struct machine *machine, struct pool *pool,
				     const struct crew *crew);
void intake_free(struct intake *intake);

/* Takes all that the source has. Even after a failure, it leaves no task with the pool. */
MUST_CHECK struct error *intake_run(struct intake *intake);
