/* Unwind rules for the code that linkers and start-up files leave without any. */
#pragma once

#include "format/dwarf/cfi/unwind_rule.h"
#include "format/elf/elf_file.h"

/* Returns a static rule for a PLT stub, a thunk or the entry point's code, and otherwise NULL. */
const struct unwind_rule *stub_rule_at(const struct elf_file *program, struct link_addr address);
