/*
 * A profile's samples by the function and the place that they hit. Callers do not count. All loads
 * of one build share their samples, except where the kernel patched the function in one.
 */
#pragma once

#include "profile/profile.h"

struct sampled_place {
	uint64_t code_time; /* see code_times.h */
	uint64_t position;  /* from the function's start */
	size_t event_index;
	struct weight weight;
};

struct sampled_function {
	const struct function *function;  /* in the latest load that has samples */
	struct weight *totals;		  /* by event index */
	double percent;			  /* of the period of the event that it has most of */
	VEC(struct sampled_place) places; /* in no order, and with repeats */
	size_t number;			  /* in the order of first samples */
};

/* A zeroed one is empty. */
struct function_samples {
	VEC(struct sampled_function *) functions; /* hottest first */
	struct table by_function;
	struct table by_stand_in; /* those that loads share */
	struct arena arena;
};

/* Free the result even after a failure. */
MUST_CHECK struct error *function_samples_collect(const struct profile *profile,
						  struct function_samples *samples);

/* Or for a few functions, from a profile that counted hits: want each, and then add the hits. */
MUST_CHECK struct error *function_samples_want(struct function_samples *samples,
					       const struct profile *profile,
					       const struct function *function);
MUST_CHECK struct error *function_samples_add_hits(struct function_samples *samples,
						   const struct profile *profile);

void function_samples_free(struct function_samples *samples);

/* NULL if it has none in any load. */
const struct sampled_function *function_samples_of(const struct function_samples *samples,
						   const struct function *function);
