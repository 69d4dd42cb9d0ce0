/* The profile of a stretch of time, added up from those of its moments. */
#pragma once

#include "base/table.h"
#include "profile/profile.h"

/* A zeroed one has not begun. */
struct interval {
	struct profile *profile;
	struct table rows;
};

/* Copies what it needs. All moments are of one session. */
MUST_CHECK struct error *interval_add(struct interval *interval, const struct profile *moment);
/* Hands the profile over, and leaves the interval zeroed. */
struct profile *interval_end(struct interval *interval);
void interval_free(struct interval *interval);
