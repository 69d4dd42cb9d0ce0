/*
 * Names for PLT stubs, which have no symbols. Linkers lay stubs out in many ways, so none is
 * assumed: each stub is decoded to find the slot it jumps through, and the slot's relocation
 * gives the name.
 */
#pragma once

#include "base/arena.h"
#include "object/elf/elf_file.h"
#include "object/symbol_table.h"

bool is_plt_section(const struct elf_section *section);

/* Fills and finishes `stubs`. `functions` names IFUNC resolvers; `names` holds made-up names. */
MUST_CHECK struct error *plt_read(const struct elf_file *program,
				  const struct symbol_table *functions, struct arena *names,
				  struct symbol_table *stubs);

/* Adds the slots themselves, as NAME@got. */
MUST_CHECK struct error *got_add_symbols(const struct elf_file *program, struct arena *names,
					 struct symbol_table *table);
