/*
 * Joins samples with their deferred call chains.
 *
 * Since Linux 6.19 the user part of a chain may be unwound when the thread returns to user space,
 * and then follows in a CALLCHAIN_DEFERRED record. As in perf, a sample that waits for one is
 * yielded when it comes. A sample whose chain never comes is yielded with its kernel frames alone.
 */
#pragma once

#include "recording/info.h"

struct waiting_sample;

struct sample_queue {
	struct waiting_sample *first, *last;
};

/* Set `inner` to the source of sorted records, and zero the other members. */
struct deferred_joiner {
	struct record_source *inner;

	struct table threads; /* the sample_queue of each tid that has one */
	size_t waiting_size;
	uint64_t sequence;

	struct sample_queue ready;
	struct waiting_sample *yielded;
	struct record trigger; /* the record that released `ready`; it is yielded after them */
	bool has_trigger;
};

bool recording_defers_chains(const struct recording_info *info);

MUST_CHECK struct error *deferred_joiner_next(struct deferred_joiner *joiner,
					      struct record *record);
void deferred_joiner_free(struct deferred_joiner *joiner);
