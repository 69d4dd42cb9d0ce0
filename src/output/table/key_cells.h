/* How sort keys become the cells of CSV and JSON, alike in `report` and in `diff`. */
#pragma once

#include "profile/table/key_list.h"

enum {
	PERCENT_DECIMALS = 4
};

/*
 * Names a column for each key. A tracepoint's field is called EVENT.FIELD if another key has its
 * name, or if that is one of the `reserved` words, which have spaces between them.
 */
MUST_CHECK struct error *key_cells_name(const struct key_list *keys, const char *reserved,
					struct arena *arena,
					const char *names[static KEY_LIST_CAPACITY]);

/* The id of a thread or a process comes aligned to the right, as its title does. */
static inline const char *key_cell_text(const struct sort_key *key, const char *text)
{
	return key->title[0] == ' ' ? text + strspn(text, " ") : text;
}
