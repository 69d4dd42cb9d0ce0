#include "output/table/key_cells.h"

#include "base/scan.h"

struct error *key_cells_name(const struct key_list *keys, const char *reserved, struct arena *arena,
			     const char *names[static KEY_LIST_CAPACITY])
{
	for (size_t i = 0; i < keys->count; i++) {
		const struct sort_key *key = keys->items[i];
		bool is_taken = slice_is_among(slice_of(key->name), reserved);

		for (size_t other = 0; other < keys->count; other++)
			is_taken |= other != i && streq(keys->items[other]->name, key->name);
		names[i] = key->name;
		if (is_taken && key->event_name)
			names[i] =
				TRY_ALLOC(arena_printf(arena, "%s.%s", key->event_name, key->name));
	}
	return NULL;
}
