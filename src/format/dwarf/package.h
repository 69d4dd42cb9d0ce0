/* Reads a .dwp package: the joined sections of many split units, and an index to their parts. */
#pragma once

#include "format/dwarf/dwarf_file.h"

/* Points the sections of `part` at those of the unit with this id, if the package has it. */
void package_lend_unit(const struct dwarf_file *package, struct bytes unit_index, uint64_t id,
		       struct dwarf_file *part);
