/*
 * A consumer receives a session's resolved samples, and prints or counts them. Unless it asks for
 * IN_SERIES it is called on several threads at once, so it keeps its state by worker number.
 */
#pragma once

#include "base/text.h"
#include "resolve/resolved_sample.h"

/* The thread that a consumer is called on. */
struct worker {
	unsigned number; /* below session_jobs(); no two calls at once share a number */
	/* Text for the consumer's sink, which receives it in the order of the samples. */
	struct text *output;
};

/* A sample that a tracker derives from a held record comes when it is emitted, not at its time. */
enum consumer_order {
	IN_BATCHES,   /* each worker sees its samples in time order */
	IN_SERIES,    /* every call is made on the session's own thread, in time order */
	IN_ANY_ORDER, /* calls come in no order; a sample's `sequence` gives its turn */
};

enum {
	WINDOW_SAMPLES = 64
};

/* Embed a consumer in the struct that holds its state. Set either `sample` or `samples`. */
struct consumer {
	struct error *(*sample)(struct consumer *consumer, const struct worker *worker,
				const struct resolved_sample *sample);
	/* Takes up to WINDOW_SAMPLES consecutive samples at a time. */
	struct error *(*samples)(struct consumer *consumer, const struct worker *worker,
				 const struct resolved_sample *samples, size_t count);
	/* Optional. Takes the kernel's other records, with the thread's context after each. */
	struct error *(*record)(struct consumer *consumer, const struct worker *worker,
				const struct record *record, const struct thread_context *context);
	struct sink *sink; /* optional; receives what was appended to each `worker->output` */
	enum consumer_order order;
};

/* What a session has counted. A sample that was dropped counts only if a stack filter saw it. */
struct session_totals {
	uint64_t samples, unresolved; /* a sample is unresolved if its ip has no symbol */
	uint64_t stack_ends[STACK_END_COUNT];
	uint64_t lost_samples, lost_records, malformed_samples;
	unsigned matches; /* the stack filter's patterns that any sample matched, dropped or not */
	const struct event *stackless; /* the first that a stack filter found without stacks */
	bool has_timely, has_untimely; /* samples within the filter's ranges of time, and outside */
};
