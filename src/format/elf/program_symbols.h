/* From the .symtab or .dynsym of a program or library to a table by address. */
#pragma once

#include "format/elf/elf_file.h"
#include "format/symbol_table.h"

/* Adds the symbols in loaded sections: those of data, or else those of code. */
MUST_CHECK struct error *program_symbols_add(struct symbol_table *table,
					     const struct elf_symbols *symbols, bool wants_data);
