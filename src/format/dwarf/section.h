/* Makes a debug section ready for reading: in place, or decompressed and relocated into a copy. */
#pragma once

#include "format/elf/elf_file.h"

/* A zeroed section is empty. */
struct debug_section {
	struct bytes bytes;
	uint8_t *copy;
};

/* Finds a section such as ".debug_info", or its older ".zdebug_info". NULL if missing or empty. */
const struct elf_section *debug_section_find(const struct elf_file *file, const char *name);

/*
 * Loads a section by name. `section_addresses` says where the sections of a relocatable file lie,
 * and may be NULL. A section that is missing or cannot be decoded loads as empty.
 */
MUST_CHECK struct error *debug_section_load(const struct elf_file *file, const char *name,
					    const struct link_addr *section_addresses,
					    struct debug_section *section);
/* Loads a given section as debug_section_load() does, for when several share a name. */
MUST_CHECK struct error *debug_section_read(const struct elf_file *file,
					    const struct elf_section *stored,
					    const struct link_addr *section_addresses,
					    struct debug_section *section);
void debug_section_free(struct debug_section *section);

static inline size_t debug_section_memory(const struct debug_section *section)
{
	return section->copy ? section->bytes.size : 0;
}

/* Returns the lowest address of code. DWARF below it describes code that the linker discarded. */
uint64_t lowest_code_address(const struct elf_file *file);
