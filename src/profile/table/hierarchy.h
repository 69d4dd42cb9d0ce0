/*
 * A table as an outline with one level for each key, for --hierarchy. It cannot show --children.
 */
#pragma once

#include "profile/table/histogram.h"

/*
 * One line of a hierarchy. Above the last level its entry is the sum of those under it, and only
 * the values of the keys down to `depth` are meaningful.
 */
struct hierarchy_tier {
	const struct histogram_entry *entry;
	unsigned depth;
};

/* A zeroed hierarchy is empty. */
struct hierarchy {
	struct key_list keys;
	VEC(struct hierarchy_tier) tiers; /* each tier comes before those under it */
	struct arena arena;
};

/* The hierarchy borrows from the histogram. It stays empty if the table has nothing but metrics. */
MUST_CHECK struct error *hierarchy_build(const struct histogram *histogram,
					 const struct event_table *table,
					 struct hierarchy *hierarchy);
void hierarchy_free(struct hierarchy *hierarchy);
