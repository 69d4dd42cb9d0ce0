/* Finds the names that several things have. It starts zeroed, and keeps only hashes. */
#pragma once

#include "base/table.h"

struct name_census {
	struct table once, again;
};

MUST_CHECK static inline struct error *name_census_add(struct name_census *census, const char *name)
{
	uint64_t key = hash_string(name);
	struct table *table = table_get(&census->once, key) ? &census->again : &census->once;

	return table_get(table, key) ? NULL : table_add(table, key, census);
}

static inline bool name_census_has_several(const struct name_census *census, const char *name)
{
	return table_get(&census->again, hash_string(name));
}

static inline void name_census_free(struct name_census *census)
{
	table_free(&census->once);
	table_free(&census->again);
}
