/* Reads the address ranges of the code that a DIE describes. */
#pragma once

#include "format/dwarf/die.h"
#include "format/dwarf/range_map.h"

/* Adds the DIE's ranges to `list`, each marked with `owner`. */
MUST_CHECK struct error *die_add_ranges(const struct dwarf_unit *unit, const struct die *die,
					uint64_t owner, struct range_list *list);
