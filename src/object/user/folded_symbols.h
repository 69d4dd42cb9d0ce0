/*
 * Several symbols at one address are aliases, or functions that were folded because their code is
 * the same. Of those, the one that still has its DWARF gives the name, so that the name, the lines
 * and the inlined calls agree. That does not depend on whether a verb shows lines.
 */
#pragma once

#include "object/user/lines.h"
#include "object/user/symbols.h"

/* A zeroed one has chosen nothing yet. */
struct folded_symbols {
	pthread_mutex_t lock;
	struct table chosen; /* by the symbol that the table prefers */
};

/* The parts of a file's object that have a say. Its symbols are open. */
struct folding_evidence {
	struct object *object;
	struct user_sources *sources;
	struct user_symbols *symbols;
	struct user_lines *lines;
};

/* May replace a symbol that user_symbols_find_code() found. */
MUST_CHECK struct error *folded_symbols_choose(struct folded_symbols *folded,
					       const struct folding_evidence *evidence,
					       const struct table_symbol **symbol);
/* As the operation folded_at, for the symbol that was chosen. */
MUST_CHECK struct error *folded_symbols_list(const struct folding_evidence *evidence,
					     const struct table_symbol *chosen,
					     struct source_lines *others);

static inline void folded_symbols_free(struct folded_symbols *folded)
{
	table_free(&folded->chosen);
}
