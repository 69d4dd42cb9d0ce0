/*
 * Prints a recording as `perf script` does: a line for each sample, and below it a line for each
 * frame. Workers format the samples in parallel, and the session writes their text in time order.
 */
#pragma once

#include "output/script/options.h"
#include "session/session.h"

/* Runs the session, which was created with script_needs(), and prints its samples to `sink`. */
MUST_CHECK struct error *script_print(struct session *session, const struct script_options *options,
				      struct sink *sink);
