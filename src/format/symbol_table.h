/*
 * A table of symbols by address, from any source. Add them in any order and finish the table; from
 * then on it is immutable.
 *
 * Among aliases, the table prefers, in order: one with a size, not weak, global, fewer leading
 * underscores, the longer name, not a SyS alias, the first added. A symbol without a size ends at
 * the next symbol, and never past its limit or the end of a symbol around it.
 */
#pragma once

#include "base/address.h"
#include "base/sort.h"

enum symbol_binding {
	BINDING_LOCAL,
	BINDING_GLOBAL,
	BINDING_WEAK
};

struct table_symbol {
	struct link_addr start;
	uint64_t size;	  /* without `has_size`, its limit until the table is finished */
	const char *name; /* borrowed */
	uint8_t binding;  /* enum symbol_binding */
	bool has_size, is_data, is_plt, is_thumb;
};

struct symbol_span {
	struct link_addr start;
	uint32_t symbol;
	_Atomic uint32_t alias; /* 1 + the index of the preferred alias; 0 until asked */
};

struct symbol_table {
	VEC(struct table_symbol) symbols; /* once finished: by address, aliases included */
	/* Where each symbol becomes the innermost, or does so again. */
	VEC(struct symbol_span) spans;
	struct key_guide guide; /* speeds up searching `spans` */
};

MUST_CHECK struct error *symbol_table_add(struct symbol_table *table, struct table_symbol symbol);
MUST_CHECK struct error *symbol_table_finish(struct symbol_table *table);

/* Returns the innermost symbol that holds the address, by its preferred alias, or NULL. */
const struct table_symbol *symbol_table_find(const struct symbol_table *table,
					     struct link_addr address);
/* Whether symbol_table_find() gives one answer, even if NULL, from `first` to `last` inclusive. */
bool symbol_table_is_uniform(const struct symbol_table *table, struct link_addr first,
			     struct link_addr last);

size_t symbol_table_memory(const struct symbol_table *table);
void symbol_table_free(struct symbol_table *table);

/* Whether `symbol` is preferred to an alias that was added before it. */
bool symbol_is_preferred(const struct table_symbol *symbol, const struct table_symbol *earlier);

/* Whether the name is a mapping symbol ($x, $d) or a local label (.L), and so no function's. */
static inline bool is_assembler_label(const char *name)
{
	/* RISC-V writes the instruction set after $x, and its assembler makes labels like L0\1. */
	if (name[0] == '$')
		return name[1] == 'x' || ((name[1] == 'a' || name[1] == 'd' || name[1] == 't') &&
					  (!name[2] || name[2] == '.'));
	if (name[0] == 'L')
		return name[1] == '0' && name[2] && (uint8_t)name[2] <= ' ';
	return name[0] == '.' && name[1] == 'L';
}
