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
	struct table_slot window[TALLY_WINDOW]; /* the same, under their hashes */
	char padding[CACHE_LINE];		/* tallies of different threads lie side by side */
};

/* The rarer half of tally_draft(). */
MUST_CHECK struct error *tally_make_room(struct tally *tally, size_t depth);

/* Room for a row, which the caller fills in and then has accepted. */
MUST_CHECK static inline struct error *tally_draft(struct tally *tally, size_t depth,
						   struct profile_row **row)
{
	if (unlikely(tally->draft_count == TALLY_WINDOW ||
		     profile_row_size(depth) > tally->drafts.capacity - tally->drafts.size))
		TRY(tally_make_room(tally, depth));
	*row = (void *)(tally->drafts.data + tally->drafts.size);
	return NULL;
}

void tally_accept_draft(struct tally *tally);
/* Counts the drafts that are still waiting. */
MUST_CHECK struct error *tally_settle(struct tally *tally);

/* Both are settled. The rows of `other` must outlive `tally`. */
MUST_CHECK struct error *tally_merge(struct tally *tally, const struct tally *other);

void tally_free(struct tally *tally);
