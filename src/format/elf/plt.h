/*
 * Names PLT stubs, which have no symbols. Linkers lay stubs out in many ways, so no layout is
 * assumed: each stub is decoded to find the GOT slot it jumps through, and the slot's relocation
 * gives the name.
 */
#pragma once

#include "base/arena.h"
#include "format/elf/elf_file.h"
#include "format/symbol_table.h"

#define PLT_SECTION_KINDS 5

/* The sections that hold a program's PLT stubs. A zeroed struct has none. */
struct plt_sections {
	const struct elf_section *list[PLT_SECTION_KINDS];
	size_t count;
};

struct plt_sections plt_sections_of(const struct elf_file *program);
/* Returns the PLT section that holds the address, or NULL. */
const struct elf_section *plt_section_at(const struct plt_sections *sections,
					 struct link_addr address);
bool plt_sections_overlap(const struct plt_sections *sections, struct link_addr first,
			  struct link_addr last);

/* Fills and finishes `stubs`. `functions` names IFUNC resolvers, and new names go into `names`. */
MUST_CHECK struct error *plt_read(const struct elf_file *program,
				  const struct symbol_table *functions, struct arena *names,
				  struct symbol_table *stubs);

/* Adds a symbol NAME@got for each GOT slot that refers to an import. */
MUST_CHECK struct error *got_add_symbols(const struct elf_file *program, struct arena *names,
					 struct symbol_table *table);
