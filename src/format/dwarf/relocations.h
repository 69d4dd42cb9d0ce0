/* Relocates the debug sections of a kernel module, which is not linked and so has gaps in them. */
#pragma once

#include "format/elf/elf_file.h"

/* Returns the section of relocations that applies to `target`, or NULL. */
const struct elf_section *debug_relocations_of(const struct elf_file *file,
					       const struct elf_section *target);

/*
 * Applies relocations to `data`, a copy of their target section. `section_addresses` says where
 * each section lies, and may be NULL. Returns false for an architecture that is not supported.
 */
bool debug_relocations_apply(const struct elf_file *file, const struct elf_section *relocations,
			     const struct link_addr *section_addresses, uint8_t *data, size_t size);
