/* Finds the known word that is nearest to a mistyped one, for "did you mean" in an error. */
#pragma once

#include "base/scan.h"

struct suggestion {
	struct slice typed;
	const char *best; /* NULL until a candidate is near enough */
	size_t distance;  /* the edit distance that a candidate must beat */
};

struct suggestion suggestion_for(struct slice typed);
/* Makes `candidate`, which is borrowed, the best one if it is the nearest so far. */
void suggestion_consider(struct suggestion *suggestion, const char *candidate);
