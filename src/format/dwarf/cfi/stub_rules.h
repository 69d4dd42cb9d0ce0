/* Unwind rules for the code that linkers and start-up files leave without any. */
#pragma once

#include "format/dwarf/cfi/unwind_rule.h"
#include "format/elf/elf_file.h"

/* Returns a static rule for a PLT stub, a thunk, clone or the entry point's code, or NULL. */
const struct unwind_rule *stub_rule_at(const struct elf_file *program, struct link_addr address);

/*
 * Returns the size of a thunk or a part of clone, and sets its `start`; otherwise 0. In a stripped
 * file, that keeps it from taking the name of a sizeless symbol before it.
 */
uint64_t stub_extent_at(const struct elf_file *program, struct link_addr address,
			struct link_addr *start);
