/* Prints a recording as JSON Lines: an object for each sample, with a member for each field. */
#pragma once

#include "output/script/options.h"
#include "session/session.h"

/* Like script_print(), for `options` that have `fields.is_for_json` set. */
MUST_CHECK struct error *script_print_json(struct session *session,
					   const struct script_options *options, struct sink *sink);
