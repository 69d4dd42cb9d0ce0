/*
 * A set of distinct rows, which adds up the weights of equal ones. One thread at a time.
 *
 * Rows are taken in a few dozen at a time, so that the waits for their slots in a large table
 * overlap. A zeroed tally is empty.
 */
#pragma once

#include "profile/profile.h"

enum {
	TALLY_WINDOW = 32
};

struct tally {
	struct table rows;
	struct arena arena;

	struct text drafts; /* rows, end to end */
	size_t draft_count;
	char padding[CACHE_LINE]; /* tallies of different threads lie side by side */
};

/* Room for a row, which the caller fills in before the next call. */
MUST_CHECK struct error *tally_draft(struct tally *tally, size_t depth, struct profile_row **row);
/* Counts the drafts that are still waiting. */
MUST_CHECK struct error *tally_settle(struct tally *tally);

/* Both are settled. The rows of `other` must outlive `tally`. */
MUST_CHECK struct error *tally_merge(struct tally *tally, const struct tally *other);

void tally_free(struct tally *tally);
