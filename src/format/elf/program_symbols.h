/* Fills a symbol table from the .symtab or .dynsym of a program or library. */
#pragma once

#include "format/elf/elf_file.h"
#include "format/symbol_table.h"

/* Adds the symbols of loaded sections: of data if `wants_data`, and otherwise of code. */
MUST_CHECK struct error *program_symbols_add(struct symbol_table *table,
					     const struct elf_symbols *symbols, bool wants_data);
