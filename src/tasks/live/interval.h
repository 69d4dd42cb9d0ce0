/* The profile of a stretch of time, added up from those of its moments. */
#pragma once

#include "profile/tally.h"

/* A zeroed one has not begun. */
struct interval {
	struct session *session; /* of all its moments */
	struct tally tally;
};

/* Copies what it needs. */
MUST_CHECK struct error *interval_add(struct interval *interval, const struct profile *moment);
/* Leaves the interval zeroed. The rows are in no order. */
MUST_CHECK struct error *interval_end(struct interval *interval, struct profile **profile);
void interval_free(struct interval *interval);
