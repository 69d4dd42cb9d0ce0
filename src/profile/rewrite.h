/* Changes to the rows of a finished profile. */
#pragma once

#include <regex.h>

#include "profile/profile.h"

/* Drops the samples whose code has no name, and such frames from the stacks of the rest. */
MUST_CHECK struct error *profile_hide_unresolved(struct profile *profile);

/* Charges what a matching function calls to that function. */
MUST_CHECK struct error *profile_ignore_callees(struct profile *profile, const regex_t *functions);

/*
 * One step of a live view: `profile` takes in seven eighths of `earlier`, of the same session, and
 * owes it nothing afterwards. Rows that fade to nothing go, so the size stays bounded.
 */
MUST_CHECK struct error *profile_add_faded(struct profile *profile, const struct profile *earlier);
