/* A side of a comparison is one or more runs of the same thing. The first side is the baseline. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* All sides point into one array of paths, in which each follows the one before. */
struct compared_side {
	const char *const *paths;
	size_t count;
};

/*
 * --time holds one range for all sides, or one for each between colons. This fills in the range of
 * each recording, which is NULL if it is empty or missing.
 */
MUST_CHECK struct error *sides_split_times(const struct compared_side *sides, size_t side_count,
					   const char *flag, struct arena *arena,
					   const char **times);
