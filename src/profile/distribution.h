/*
 * How the periods of some samples are spread: their extremes, and a histogram whose size depends on
 * the range of the values but not on their number.
 *
 * A bucket is under 0.8% of its values wide, and stands for their mean. So a percentile is off by
 * less than that, and is exact if no other value lies that near.
 */
#pragma once

#include "base/arena.h"
#include "base/error.h"

struct value_bucket {
	uint64_t index, count, sum;
};

/* A distribution lives in an arena. NULL stands for an empty one. */
struct distribution {
	uint64_t count, min, max;
	uint64_t time_of_max; /* the earliest, if several samples have that period */
	double sum_of_squares;
	struct value_bucket *buckets; /* those in use, in order; with room up to a power of two */
	size_t bucket_count;
};

enum distribution_detail {
	DISTRIBUTION_NONE,
	DISTRIBUTION_EXTREMES, /* and the sum of squares, but no buckets */
	DISTRIBUTION_BUCKETS,
};

MUST_CHECK struct error *distribution_add(struct distribution **distribution, struct arena *arena,
					  enum distribution_detail detail, uint64_t value,
					  uint64_t time);
MUST_CHECK struct error *distribution_merge(struct distribution **sum, struct arena *arena,
					    const struct distribution *more);

/* Returns the least value that `percent` of them do not exceed, or 0 if there are none. */
uint64_t distribution_percentile(const struct distribution *distribution, unsigned percent);

/* Returns the standard error of the mean, as a percentage of it. perf calls that the stddev. */
double distribution_relative_error(const struct distribution *distribution, uint64_t sum);

enum {
	OCTAVE_COUNT = 65
};

/* Counts the values by how many bits they have, so that [N] has those from 2^(N-1) to 2^N - 1. */
void distribution_count_octaves(const struct distribution *distribution,
				uint64_t counts[static OCTAVE_COUNT]);
