/* The internals of the DWARF type source, which the files of this folder share. */
#pragma once

#include "format/dwarf/code_unit.h"
#include "format/dwarf/types/die_index.h"
#include "format/types/type_source.h"

/* The types that the functions of one unit have asked for, from whichever unit. */
struct unit_types {
	struct type_source source;
	struct type_reader reader;
	struct code_unit *code;
	const struct dwarf_unit *unit; /* the full one, if `code` has a skeleton */
	bool is_c;
	struct table by_die;
	struct pool *pool; /* of whoever has the source open */
};

/* Returns false, and lets the reader fail, if there is an error. Frees the error. */
bool unit_types_succeeded(struct unit_types *types, struct error *error);

/* These yield an empty index once the reader has failed. */
const struct die_index *index_of_unit(struct unit_types *types, const struct dwarf_unit *unit);
const struct die_index *index_of_all_units(struct unit_types *types);

/* Returns the type that a DIE describes, not yet loaded. No DIE is void. */
const struct data_type *dwarf_type(struct unit_types *types, struct die_ref ref);
void dwarf_read_members(struct type_reader *reader, struct data_type *type,
			struct type_members *members);
void dwarf_list_variables(struct type_source *source, const struct global_symbol *function,
			  struct variable_places *places);

/* gcc's DWARF leaves out the landing pad and the nops that ftrace patches on arm64. */
static inline struct link_addr past_patchable_entry(const struct global_symbol *function)
{
	return LINK_ADDR(function->start + MIN(function->size - 1, 12));
}
