/* Reads the DWARF expressions that put a variable in a register, or at an offset from one. */
#pragma once

#include "format/dwarf/die.h"

enum location_base {
	LOCATION_UNKNOWN,
	LOCATION_REGISTER,
	LOCATION_FRAME, /* the function's frame base */
	LOCATION_CFA,
	LOCATION_ABSOLUTE,
};

struct location {
	enum location_base base;
	uint8_t dwarf_register;
	uint64_t offset;
	bool is_in_memory;   /* at the base plus `offset`; otherwise that sum is the value */
	bool is_indirect;    /* what is there is the variable's address */
	uint64_t piece_size; /* 0 if it is of the whole variable */
};

/* Reads the next piece of an expression. Returns false if none is left, or none can be found. */
bool location_read(const struct dwarf_unit *unit, struct cursor *expression,
		   struct location *location);

/* Returns a cursor over an attribute that is an expression. It is empty for any other. */
static inline struct cursor die_expression(const struct dwarf_unit *unit, const struct die *die,
					   enum dwarf_attribute attribute)
{
	struct dwarf_value value = die_value(die, attribute);

	return value.class == VALUE_BLOCK
		       ? cursor_over(value.block, value.block_size, unit->file->is_swapped)
		       : (struct cursor){ 0 };
}
