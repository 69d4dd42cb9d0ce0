#include "base/intern.h"

struct error *intern_string(struct table *known, struct arena *arena, const char *string,
			    const char **copy)
{
	uint64_t hash = hash_string(string);

	table_for_each_match(*copy, known, hash)
		if (streq(*copy, string))
			return NULL;
	*copy = TRY_ALLOC(arena_strdup(arena, string));
	return table_add(known, hash, *copy);
}
