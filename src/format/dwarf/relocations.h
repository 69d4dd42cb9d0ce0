/* A kernel module is not linked, so its DWARF's addresses and offsets must be filled in. */
#pragma once

#include "format/elf/elf_file.h"

/* The section of relocations that `target` needs, or NULL. */
const struct elf_section *debug_relocations_of(const struct elf_file *file,
					       const struct elf_section *target);

/*
 * Applies them to a copy of the target. `section_addresses` says where each section lies, and may
 * be NULL. Returns false on a machine whose relocations we do not know.
 */
bool debug_relocations_apply(const struct elf_file *file, const struct elf_section *relocations,
			     const struct link_addr *section_addresses, uint8_t *data, size_t size);
