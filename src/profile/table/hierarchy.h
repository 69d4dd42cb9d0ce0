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
	struct field_list keys;
	VEC(struct tier) tiers; /* each before those under it */
	struct arena arena;
};

MUST_CHECK struct error *hierarchy_build(const struct histogram *histogram,
					 const struct event_table *table,
					 struct hierarchy *hierarchy);
void hierarchy_free(struct hierarchy *hierarchy);
