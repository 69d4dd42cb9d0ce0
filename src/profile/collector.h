/* Counts a session's samples on its workers. For profile.c alone. */
#pragma once

#include "profile/profile.h"

struct collector;

/* The contexts and stacks go in `store`. */
MUST_CHECK struct error *collector_create(struct session *session,
					  const struct profile_options *options,
					  struct row_store *store, struct collector **collector);
void collector_destroy(struct collector *collector);

/* Runs the session, and adds what it yields this time. */
MUST_CHECK struct error *collector_run(struct collector *collector);

/* Each hands over what was counted. The rows come in the order of their first samples. */
MUST_CHECK struct error *collector_take_hits(struct collector *collector, struct profile *profile);
MUST_CHECK struct error *collector_take_rows(struct collector *collector, struct profile *profile);
