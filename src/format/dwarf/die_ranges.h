/* The addresses of the code that a DIE describes. */
#pragma once

#include "format/dwarf/die.h"
#include "format/dwarf/range_map.h"

/* Adds them to `list` in the name of `owner`. */
MUST_CHECK struct error *die_add_ranges(const struct dwarf_unit *unit, const struct die *die,
					uint64_t owner, struct range_list *list);
