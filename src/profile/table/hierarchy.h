/* A table without children as an outline, with one level for each of its keys. */
#pragma once

#include "profile/table/histogram.h"

/* Above the last level, an entry is the sum of those under it, and only its first keys hold. */
struct tier {
	const struct entry *entry;
	unsigned depth;
};

/* A zeroed one is empty. */
struct hierarchy {
	struct key_list keys;
	VEC(struct tier) tiers; /* each before those under it */
	struct arena arena;
};

/* The hierarchy borrows from the histogram. It stays empty if the table has nothing but metrics. */
MUST_CHECK struct error *hierarchy_build(const struct histogram *histogram,
					 const struct event_table *table,
					 struct hierarchy *hierarchy);
void hierarchy_free(struct hierarchy *hierarchy);
