/*
 * When samples were taken, and at which instruction. Time is cut into slices of one width, which
 * doubles whenever there would be too many. So memory follows the distinct stacks and instructions,
 * and not the length of a recording. Slices nest, so the result does not depend on the order in
 * which samples are added, or on how they were divided among activities.
 *
 * Times are nanoseconds from the recording's first sample. A zeroed activity is empty, and serves
 * one thread at a time.
 */
#pragma once

#include "base/pool.h"
#include "base/vec.h"

#define MOST_SLICES 1024
#define NO_SLICE INT32_MIN /* of a sample that has no time */

/*
 * The samples that have one subject, place and slice. The first two are the user's to define.
 *
 * However long a span is, it takes two cells. It counts as open from the start of the slice where
 * it begins to the start of that where it ends, and their periods make up the difference, modulo
 * 2^64. So a slice's true period is its cell's, and its width for each span that is then open.
 */
struct activity_cell {
	uint64_t subject;
	uint32_t place;
	int32_t slice;
	uint64_t period;
	uint32_t samples; /* a span counts in the slice where it begins */
	int32_t opened;	  /* the spans that begin in it, less those that end */
};

struct activity {
	VEC(struct activity_cell) cells; /* in no order, and with repeats, until they are merged */
	size_t merged_count;		 /* of cells, after the last merge */
	unsigned doublings;		 /* of the slices' width */
	bool has_times;
	int64_t first, last; /* slices, if it has times */
};

uint64_t activity_slice_width(const struct activity *activity);

static inline uint64_t activity_slice_count(const struct activity *activity)
{
	return activity->has_times ? (uint64_t)(activity->last - activity->first) + 1 : 0;
}

/* These add one sample, of which `cell` has the subject, the place and the period. */
MUST_CHECK struct error *activity_add_untimed(struct activity *activity, struct activity_cell cell);
MUST_CHECK struct error *activity_add_at(struct activity *activity, struct activity_cell cell,
					 int64_t time);
/* The period is a length of time, and is divided among the slices that it covers. */
MUST_CHECK struct error *activity_add_span(struct activity *activity, struct activity_cell cell,
					   int64_t begin);

/* Adds all of `other` to `activity`, and leaves `other` empty. */
MUST_CHECK struct error *activity_absorb(struct activity *activity, struct activity *other);
/* Sorts the cells by subject, place and slice, and adds up the repeats. */
MUST_CHECK struct error *activity_merge(struct activity *activity, struct pool *pool);
/* Doubles the width of the slices. The cells keep their order, but may have repeats. */
void activity_coarsen(struct activity *activity);

static inline void activity_free(struct activity *activity)
{
	vec_free(&activity->cells);
	*activity = (struct activity){ 0 };
}
