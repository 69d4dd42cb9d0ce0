/* Reads the ranges of code that a DIE has, and those in which its variable has each location. */
#pragma once

#include "format/dwarf/die.h"
#include "format/dwarf/range_map.h"

/* A walk over a list of ranges or of locations, in any version of DWARF. */
struct range_walk {
	const struct dwarf_unit *unit;
	struct cursor cursor;
	uint64_t base;
	bool has_expressions, is_lone;

	/* The current entry, which may be empty. */
	uint64_t start, end;
	struct cursor expression;
};

struct range_walk die_ranges(const struct dwarf_unit *unit, const struct die *die);
/* `list` is an attribute that names a list, and dwarf_file_load_locations() must have run. */
struct range_walk die_locations(const struct dwarf_unit *unit, struct dwarf_value list);
/* Moves to the next entry. Returns false at the end. */
bool range_walk_next(struct range_walk *walk);

/* Adds the DIE's ranges to `list`, and charges them to the file's allowance. */
MUST_CHECK struct error *die_add_ranges(const struct dwarf_unit *unit, const struct die *die,
					uint64_t owner, struct range_list *list);
