/* Labels for keys that a profile's rows lack: a tracepoint's text, and a slice of time. */
#pragma once

#include "profile/profile.h"
#include "session/trace_text.h"

struct label_options {
	bool by_trace;
	uint64_t time_quantum; /* in nanoseconds; 0 if time does not matter */
};

/* A zeroed one is empty. It owns the labels, so it must outlive the profile. */
struct sample_labels {
	struct labeler labeler;
	uint64_t time_quantum;
	struct trace_text *tracepoints; /* or NULL */
	VEC(struct text) traces;	/* by worker */

	pthread_mutex_t lock;
	struct table interned;
	struct arena arena;
};

MUST_CHECK struct error *sample_labels_init(struct sample_labels *labels, struct session *session,
					    struct label_options options);
void sample_labels_free(struct sample_labels *labels);
