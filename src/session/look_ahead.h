/*
 * Keeps a survey (survey.h) ahead of a session, so that a file is tested against the sampled
 * addresses before any name is taken from it.
 *
 * A recording on disk is read a second time: only when a test asks, and only as far as that test
 * needs. A pipe can be read only once, so after a map without a build-id its records are held back
 * for a while. A live source gets no survey.
 */
#pragma once

#include "session/survey.h"

struct delayed_record {
	struct record record;
	/* The record waits until this many of the survey's windows have closed. */
	size_t windows;
};

/* A zeroed look_ahead may be freed. Once initialized it must not move. */
struct look_ahead {
	struct sample_supply supply;
	struct record_source *source;
	struct search_options options;

	pthread_mutex_t lock; /* guards the survey and the second source */
	struct survey *survey;
	struct record_source *second;
	bool has_ended;
	int shortage; /* as error_shortage() gave it, if that ended the second reading */

	/* The rest is for a pipe, and only the sequencer uses it. */
	struct record_source delayed;
	VEC(struct delayed_record) held; /* made with record_keep() */
	size_t released;
	struct error *failure; /* of the pipe, reported after what came before it */
};

/*
 * Makes `ahead` the catalog's supply of sampled addresses. The session must read `*to_read`, which
 * is `source` or a delayed form of it.
 */
MUST_CHECK struct error *look_ahead_init(struct look_ahead *ahead, struct record_source *source,
					 struct catalog *catalog, struct record_source **to_read);
void look_ahead_free(struct look_ahead *ahead);
