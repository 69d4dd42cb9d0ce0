/*
 * What a filter met in a recording. It explains a result that is empty or unchanged because a
 * pattern or a range of time was mistyped. It owns nothing, and so may outlive its session.
 */
#pragma once

#include "base/notifier.h"

struct filter_outcome {
	unsigned unmatched; /* the stack filter's patterns that matched no sample */
	bool missed_times;  /* there are samples and ranges of time, and no sample is in one */

	uint64_t first, last;	    /* the times of the samples, if `missed_times` */
	uint64_t first_time_of_day; /* 0 if not known */
};

/* Leaves in `outcome` only what went wrong in another recording too. */
void filter_outcome_join(struct filter_outcome *outcome, const struct filter_outcome *other);

MUST_CHECK struct error *filter_outcome_warn(const struct filter_outcome *outcome, const char *path,
					     const struct notifier *notifier);
