/* Reads the header of a line table: its files, and how to decode the program that follows. */
#pragma once

#include "format/dwarf/line_table.h"

struct line_header {
	struct cursor program; /* empty if the header is damaged */
	uint8_t instruction_size;
	bool starts_in_statement;
	int8_t line_base;
	uint8_t line_range, opcode_base;
	const uint8_t *operand_counts; /* of the standard opcodes, from 1 */
};

/* Reads the header of the unit's line table, and fills in `table`'s directories and files. */
MUST_CHECK struct error *line_header_read(const struct dwarf_unit *unit, struct line_header *header,
					  struct line_table *table);
