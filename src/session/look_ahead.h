/*
 * Keeps a survey (survey.h) ahead of a session, so that a source is tested before it names
 * anything.
 *
 * A file is read a second time: only when a test asks, and only as far as that test needs. A pipe
 * can be read only once, so after a map without a build-id its records are held back for a while.
 * A live source gets no survey.
 */
#pragma once

#include "session/survey.h"

struct delayed_record {
	struct record record;
	size_t windows; /* that had opened by then; it waits until they close */
};

/* A zeroed one is closed. It must not move. */
struct look_ahead {
	struct sample_supply supply;
	struct record_source *source;
	struct search_options options;

	pthread_mutex_t lock; /* guards the survey and the second source */
	struct survey *survey;
	struct record_source *second;
	bool has_ended, has_failed;

	/* For a pipe, and the sequential stage's alone. */
	struct record_source delayed;
	VEC(struct delayed_record) held; /* their bytes are copies */
	size_t released;
	struct error *failure; /* of the pipe, reported after what came before it */
};

/* Becomes the catalog's supply of samples. Yields the source that the session must read. */
MUST_CHECK struct error *look_ahead_init(struct look_ahead *ahead, struct record_source *source,
					 struct catalog *catalog, struct record_source **to_read);
void look_ahead_free(struct look_ahead *ahead);
