/*
 * The sequencer is a session's sequential stage. It takes the records in time order, applies the
 * side-band ones to the machine, runs the trackers, and hands each sample to the pipeline with the
 * context that its thread had at that moment.
 *
 * A run stays on one thread, and meanwhile no other may use the machine or the pipeline. Successive
 * runs may be on different threads.
 */
#pragma once

#include "machine/machine.h"
#include "session/cgroups.h"
#include "session/pipeline.h"
#include "session/preloader.h"
#include "session/tracking.h"

struct sequencer {
	struct record_source *source;
	struct machine *machine;
	const struct recent_contexts *recent_contexts; /* the machine's */
	struct tracking_stage tracking;
	struct pipeline pipeline;
	struct preloader preloader; /* off until it is given a pool */
	struct cgroups cgroups;
	struct filter *timed_filter; /* set it if the filter has ranges of time */
	bool has_begun;
	uint64_t first_sample_time; /* set while no worker runs */
	uint64_t last_sample_time;  /* kept only for a `timed_filter` */
	uint64_t lost_samples, lost_records;
	uint64_t latest_time; /* updated after each side-band record and each record_run */
};

/* `sequencer` must be zeroed. Call sequencer_free() even after a failure. */
MUST_CHECK struct error *sequencer_init(struct sequencer *sequencer, struct record_source *source,
					struct machine *machine, struct pool *pool,
					const struct workers *workers,
					const struct session_options *options);
void sequencer_free(struct sequencer *sequencer);

/* Takes all that the source has. Even after a failure, it leaves no task with the pool. */
MUST_CHECK struct error *sequencer_run(struct sequencer *sequencer);
