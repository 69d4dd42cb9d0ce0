/*
 * Chooses among several symbols at one address, which are aliases, or functions that were folded
 * because their code is the same. Of folded functions, the one that still has its DWARF gives the
 * name, so that the name, the lines and the inlined calls agree. The choice does not depend on
 * whether a verb shows lines.
 */
#pragma once

#include "object/user/lines.h"
#include "object/user/symbols.h"

/* A cache of choices. A zeroed struct is empty. */
struct folded_symbols {
	pthread_mutex_t lock;
	struct table chosen; /* by the symbol that the table prefers */
};

/* The parts of a file's object that a choice consults. `symbols` must be open. */
struct folding_evidence {
	struct object *object;
	struct user_sources *sources;
	struct user_symbols *symbols;
	struct user_lines *lines;
};

/* Replaces a symbol from user_symbols_find_code() if it was folded into another function. */
MUST_CHECK struct error *folded_symbols_choose(struct folded_symbols *folded,
					       const struct folding_evidence *evidence,
					       const struct table_symbol **symbol);
/* Adds to `others` the names of the functions that were folded into the chosen symbol. */
MUST_CHECK struct error *folded_symbols_list(const struct folding_evidence *evidence,
					     const struct table_symbol *chosen,
					     struct source_lines *others);

static inline void folded_symbols_free(struct folded_symbols *folded)
{
	table_free(&folded->chosen);
}
