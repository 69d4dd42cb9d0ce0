/* A profile's samples by the function and the place that they hit. Callers do not count. */
#pragma once

#include "profile/profile.h"

struct sampled_place {
	struct place place;
	size_t event_index;
	struct weight weight;
};

struct sampled_function {
	const struct function *function;
	struct weight *totals;		  /* by event index */
	double percent;			  /* of the period of the event that it has most of */
	VEC(struct sampled_place) places; /* in no order, and with repeats */
	uint64_t first_sequence;
};

/* A zeroed one is empty. */
struct function_samples {
	VEC(struct sampled_function *) functions; /* hottest first */
	struct table by_function;
	struct arena arena;
};

/* Free the result even after a failure. */
MUST_CHECK struct error *function_samples_collect(const struct profile *profile,
						  struct function_samples *samples);
void function_samples_free(struct function_samples *samples);

/* NULL if it has none. */
const struct sampled_function *function_samples_of(const struct function_samples *samples,
						   const struct function *function);
