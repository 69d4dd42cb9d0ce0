/* The internals of the DWARF reader, shared by debug_info.c, folded.c and types/. */
#pragma once

#include "base/table.h"
#include "format/dwarf/debug_info.h"
#include "format/dwarf/line_table.h"
#include "format/dwarf/scopes.h"
#include "format/dwarf/types/die_index.h"

/* A unit that has code. It is flattened (its lines and scopes read) when first hit. */
struct code_unit {
	struct debug_info *info;
	const struct dwarf_unit *unit;
	struct once once;
	struct line_table lines;
	struct dwarf_scopes scopes;
	const struct code_unit *flattened_before;

	pthread_mutex_t types_lock; /* held while its type source is open */
	struct unit_types *types;   /* NULL until then */
};

/* The DWARF that describes one function at one address. Any member but `unit` may be NULL. */
struct dwarf_description {
	struct code_unit *unit;
	struct dwarf_scopes *scopes;
	const struct line_sequence *sequence;
	const struct dwarf_declaration *folded; /* set if a declaration is all that is left */
};

struct sequence_start {
	uint64_t address;
	const struct dwarf_unit *unit;
};

/* What is known about the functions that were folded together. A zeroed struct is empty. */
struct dwarf_folding {
	VEC(struct owned_range) shared;		   /* units' ranges that start where another does */
	VEC(const struct dwarf_unit *) discarding; /* the units that also describe discarded code */
	struct once starts_once;
	VEC(struct sequence_start) starts; /* the sequences of the `discarding` units, by address */

	pthread_mutex_t lock; /* guards the choices */
	struct table choices;
};

struct dwarf_indexes {
	pthread_mutex_t lock; /* guards the table, but not the indexes in it */
	struct table by_unit;
	struct once all_once;
	struct die_index all;
};

struct debug_info {
	struct dwarf_file *dwarf;
	struct split_unit_finder *finder;
	uint64_t lowest_code;

	VEC(struct code_unit) units;
	_Atomic(struct code_unit *) last_flattened;
	struct range_map unit_at;
	struct dwarf_folding folding;
	struct dwarf_indexes indexes;
};

/* Yields the unit with this number, and flattens it if need be. Yields NULL for NO_OWNER. */
MUST_CHECK struct error *code_unit_get(struct debug_info *info, uint64_t number,
				       struct code_unit **unit);

MUST_CHECK static inline struct error *
code_unit_at(struct debug_info *info, struct link_addr address, struct code_unit **unit)
{
	return code_unit_get(info, range_map_owner(&info->unit_at, address), unit);
}

/* Records which of the units' ranges start at the same address. Sorts `ranges`. */
MUST_CHECK struct error *folding_find_shared(struct dwarf_folding *folding,
					     struct range_list *ranges);
/* Replaces `description` if it is of another function than `symbol`, as after folding. */
MUST_CHECK struct error *folding_choose(struct link_addr address, const char *symbol,
					struct dwarf_scope *innermost,
					struct dwarf_description *description);
void folding_free(struct dwarf_folding *folding);
size_t folding_memory(const struct dwarf_folding *folding);

void dwarf_types_free(struct debug_info *info);
size_t dwarf_types_memory(const struct debug_info *info);
