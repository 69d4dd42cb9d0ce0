/*
 * Groups a profile's samples by the function and the place that they hit. Callers do not count. All
 * loads of one build share their samples, except where the kernel patched the function in one.
 */
#pragma once

#include "profile/profile.h"

struct sampled_place {
	uint64_t code_time; /* see code_times.h */
	uint64_t position;  /* from the function's start */
	size_t event_index;
	struct weight weight;
	size_t number; /* lets the maker of a place know it again in an annotation */
};

struct sampled_function {
	const struct function *function;  /* in the latest load that has samples */
	struct weight *totals;		  /* by event index */
	double percent;			  /* its largest share of any event's period */
	VEC(struct sampled_place) places; /* in no order, and with repeats */
	size_t number;			  /* in the order of first samples */
};

/* The sampled functions of a profile. It starts zeroed. */
struct function_samples {
	bool omits_places;			  /* may be set beforehand */
	VEC(struct sampled_function *) functions; /* hottest first */
	struct table by_function;
	struct table by_stand_in; /* the functions that several loads share */
	struct arena arena;
};

/* Gathers every sampled function from the profile's rows. Free `samples` even after a failure. */
MUST_CHECK struct error *function_samples_collect(const struct profile *profile,
						  struct function_samples *samples);
void function_samples_free(struct function_samples *samples);

/* Returns NULL if the function has no samples in any load. */
const struct sampled_function *function_samples_of(const struct function_samples *samples,
						   const struct function *function);
