/* The errors for a name that is no event, which suggest the nearest one that is. */
#pragma once

#include "capture/pmu.h"

/*
 * Adds advice to `cause`, which it frees. `typed` is the whole event. If `pmu` is not NULL, it is
 * instead a term of that PMU.
 */
ERROR_CONSTRUCTOR struct error *unknown_event_advise(struct error *cause, const char *root,
						     const struct pmu *pmu, struct slice typed);
