/*
 * Carries samples from a session's workers to its own thread. The workers resolve them side by side
 * and note each down in their output, which the session hands on in order. So what is made of the
 * samples is the same for any number of jobs.
 */
#pragma once

#include "dataset/columns.h"
#include "session/session.h"

struct noted_stack {
	struct content_id id;
	const struct dataset_frame *leaf;
	size_t depth;			      /* 0 for a span that has no stack */
	const struct dataset_frame *frames[]; /* as drawn_stack.h has them */
};

struct note_reader {
	struct error *(*read)(struct note_reader *reader, const struct dataset_sample *sample,
			      const struct noted_stack *stack);
};

/* Runs the session, and calls the reader on this thread for each sample. */
MUST_CHECK struct error *notes_run_session(struct session *session, struct note_reader *reader);
