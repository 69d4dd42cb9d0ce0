/*
 * A profile is the model that every view is made from. It has a row for each distinct combination
 * of event, thread and stack, with the number of samples and their period.
 *
 * Rows are in the order of their first samples, so a view that walks them gets the same result for
 * any number of jobs. A profile borrows from its session.
 */
#pragma once

#include "profile/activity.h"
#include "profile/builds.h"
#include "profile/distribution.h"
#include "profile/row_store.h"
#include "session/session.h"

/* Says what separates rows. Stacks, inlines and lines always do, if the session resolves them. */
struct profile_options {
	const struct sample_keys *sample_keys; /* labels and measures to read; or NULL */
	bool by_cpu;
	bool merges_threads; /* threads of one comm share rows, whose pid and tid are -1 */
	bool keeps_activity; /* fill `activity`; only `periods` may go with this */
	bool blames_waits;   /* the leaf of a wait is its blame_caller(), and not the scheduler */
	bool by_branch;	     /* each recorded branch counts once, in place of its sample */
	enum distribution_detail periods; /* how much to keep of the spread of each row's periods */
	bool keeps_times;		  /* fill `times`; only labels may go with this */
};

struct timed_sample {
	uint64_t row; /* its number */
	uint64_t sequence, time, period;
};

struct timed_samples {
	VEC(struct timed_sample) list;
};

struct profile {
	struct session *session; /* NULL in a copy of several profiles; see profile_copier.h */
	VEC(struct profile_row) rows;
	VEC(struct timed_samples) times;    /* every sample, in lists that have no order */
	VEC(struct distribution *) periods; /* by row, if asked for; in the arena of `store` */
	size_t measure_count;
	VEC(uint64_t) measures; /* `measure_count` sums for each row; see profile_row_measures() */

	/* profile_add_up() sets these, so that a table can be made without the session. */
	VEC(const struct event *) events; /* by event index */
	VEC(struct weight) totals;	  /* by event index */
	struct frame_list frames;	  /* by id */
	size_t function_count;		  /* greater than every id in the rows */
	struct pool *pool;		  /* for the views; may be NULL */
	uint64_t lost_samples;
	struct builds builds;

	/*
	 * With `keeps_activity`. A cell's subject is the number of its row, and its place is the
	 * offset of the sampled instruction in its function. A merged profile takes the cells away.
	 */
	struct activity *activity;
	struct row_store store;
	struct collector *collector; /* NULL once the profile is finished */
};

/* Runs the session, and makes a finished profile of the samples of this run. */
MUST_CHECK struct error *profile_collect(struct session *session,
					 const struct profile_options *options,
					 struct profile **profile);
void profile_destroy(struct profile *profile);
DEFINE_AUTO(profile_destroy, struct profile)

/*
 * These are the three steps of profile_collect(). profile_count() runs the session, and may be
 * repeated on a live one. profile_finish() makes the rows and the totals.
 */
MUST_CHECK struct error *profile_create(struct session *session,
					const struct profile_options *options,
					struct profile **profile);
MUST_CHECK struct error *profile_count(struct profile *profile);
MUST_CHECK struct error *profile_finish(struct profile *profile);

/* Computes the events, totals and builds anew, after a change of the rows or of the session. */
MUST_CHECK struct error *profile_add_up(struct profile *profile);

/* Returns a frame of one of the profile's stacks. Index 0 is the innermost. */
static inline const struct frame *stack_frame(const struct profile *profile,
					      const struct row_stack *stack, size_t index)
{
	return profile->frames.list.items[stack->frame_ids[index]];
}

/* Returns the sums of the measures of one of the profile's rows, or NULL if it has none. */
static inline const uint64_t *profile_row_measures(const struct profile *profile,
						   const struct profile_row *row)
{
	size_t first = (size_t)(row - profile->rows.items) * profile->measure_count;

	return profile->measure_count ? &profile->measures.items[first] : NULL;
}

/* Returns the distribution of a row's periods, or NULL if the profile has none. */
static inline const struct distribution *profile_row_periods(const struct profile *profile,
							     const struct profile_row *row)
{
	return profile->periods.count ? profile->periods.items[row - profile->rows.items] : NULL;
}

/* Appends a row, with the profile's `measure_count` sums. */
MUST_CHECK struct error *profile_add_row(struct profile *profile, struct profile_row row,
					 const uint64_t *measures);
/* Drops the rows for which `is_kept` is false. The totals are left to profile_add_up(). */
void profile_keep_rows(struct profile *profile, bool (*is_kept)(const struct profile_row *row));
