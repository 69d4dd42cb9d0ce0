/* Finds what a mistyped word was meant to be. */
#pragma once

#include "base/scan.h"

struct suggestion {
	struct slice typed;
	const char *best; /* NULL until a candidate is near enough */
	size_t distance;
};

struct suggestion suggestion_for(struct slice typed);
void suggestion_consider(struct suggestion *suggestion, const char *candidate);
