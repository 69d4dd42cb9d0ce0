/* Rewrites a finished profile's rows: hides unresolved code, folds callees, or fades samples. */
#pragma once

#include <regex.h>

#include "profile/profile.h"

/* Drops the samples whose code has no name, and such frames from the stacks of the rest. */
MUST_CHECK struct error *profile_hide_unresolved(struct profile *profile);

/* Charges what a matching function calls to that function. */
MUST_CHECK struct error *profile_ignore_callees(struct profile *profile, const regex_t *functions);

/*
 * Makes one step of a live view: adds seven eighths of `earlier` to `profile`. Both must be of the
 * same session. The rows are copied, so `earlier` may be destroyed afterwards. Rows that fade to
 * nothing are dropped, which keeps the size bounded.
 */
MUST_CHECK struct error *profile_add_faded(struct profile *profile, const struct profile *earlier);
