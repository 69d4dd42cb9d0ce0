/* The profile of a stretch of time, added up from those of its moments. */
#pragma once

#include "profile/profile.h"

/* A zeroed one has not begun. */
struct interval {
	struct profile *profile;
	struct table rows;
};

/* Copies what it needs. */
MUST_CHECK struct error *interval_add(struct interval *interval, const struct profile *moment);
/* After one moment at least. Leaves the interval zeroed. */
struct profile *interval_end(struct interval *interval);
void interval_free(struct interval *interval);
