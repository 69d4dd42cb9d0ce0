/* What a session hands its samples to, and what it counts on the way. */
#pragma once

#include "base/text.h"
#include "resolve/resolved_sample.h"

/* The thread that a consumer is called on. */
struct worker {
	unsigned number;     /* below session_jobs(); no two calls at once have the same */
	struct text *output; /* this batch's; it reaches the consumer's sink in order */
};

enum consumer_order {
	IN_BATCHES,   /* each worker sees its samples in time order */
	IN_SERIES,    /* every call is made on the session's own thread, in time order */
	IN_ANY_ORDER, /* only a sample's `sequence` tells its turn */
};

enum {
	WINDOW_SAMPLES = 64
};

/* Embed one. */
struct consumer {
	struct error *(*sample)(struct consumer *consumer, const struct worker *worker,
				const struct resolved_sample *sample);
	/* In place of that, for up to WINDOW_SAMPLES at a time. */
	struct error *(*samples)(struct consumer *consumer, const struct worker *worker,
				 const struct resolved_sample *samples, size_t count);
	/* Optional: the kernel's other records, each with the thread context of its thread just
	 * after it. */
	struct error *(*record)(struct consumer *consumer, const struct worker *worker,
				const struct record *record, const struct thread_context *context);
	struct sink *sink; /* optional */
	enum consumer_order order;
};

/* Over the samples that passed the filter. */
struct session_totals {
	uint64_t samples, unresolved; /* the second: those whose ip has no name */
	uint64_t stack_ends[STACK_END_COUNT];
	uint64_t lost_samples, lost_records, malformed_samples;
};
