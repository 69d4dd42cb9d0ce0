/*
 * Counts a session's samples on its workers. Only profile.c uses it.
 *
 * During collector_run() each worker writes to its own counts alone, and shares only the row store.
 * The other functions read all the counts, so they must not be called during a run.
 */
#pragma once

#include "profile/profile.h"

struct collector;

/* Contexts and stacks go into `store`. The caller destroys the collector even on failure. */
MUST_CHECK struct error *collector_create(struct session *session,
					  const struct profile_options *options,
					  struct row_store *store, struct collector **collector);
void collector_destroy(struct collector *collector);

/* Runs the session, and adds the samples of this run to the counts. */
MUST_CHECK struct error *collector_run(struct collector *collector);

/* Moves the rows to the profile, in the order of their first samples, with all that they have. */
MUST_CHECK struct error *collector_take_rows(struct collector *collector, struct profile *profile);
