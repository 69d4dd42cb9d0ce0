/*
 * Chooses the one answer for each frame. What refutes a build anywhere in a report holds for all
 * its frames, since a function that kept its size may still have changed.
 */
#pragma once

#include "lookup/log/entry.h"

/* It starts zeroed. */
struct refutations {
	struct table by_build_and_scope; /* to the reason */
	struct arena arena;
};

/* A state's code beside that of the build that fits best. `match` is NULL if none has code. */
struct checked_state {
	const struct site_match *match;
	struct code_comparison comparison;
};

struct judged_batch {
	const struct log_batch *batch;
	struct frame_sites sites;
	VEC(struct checked_state) states;     /* parallel to the batch's */
	VEC(struct checked_state *) by_frame; /* NULL where a frame has no code */
};

/* Gathers the evidence of a batch whose sites have been found. */
MUST_CHECK struct error *batch_judge(struct refutations *refutations, struct judged_batch *judged);
void judged_batch_free(struct judged_batch *judged);
void refutations_free(struct refutations *refutations);

/* Returns why the frame cannot be of the build, or NULL. */
const char *refutation_of(const struct refutations *refutations, const struct log_frame *frame,
			  const struct logged_build *build);

/* Leaves both match and problem NULL for what turns out to be no frame. */
struct decoded_frame frame_choose(const struct refutations *refutations,
				  const struct judged_batch *judged, size_t index);
