/* A debug section ready for reading: in place, or decompressed and relocated into a copy. */
#pragma once

#include "format/elf/elf_file.h"

/* A zeroed one is empty. */
struct debug_section {
	struct bytes bytes;
	uint8_t *copy;
};

/* `name` is spelled ".debug_info"; the older ".zdebug_info" is found too. NULL if it is empty. */
const struct elf_section *debug_section_find(const struct elf_file *file, const char *name);

/*
 * `section_addresses` says where the sections of a relocatable file lie, and may be NULL. A section
 * that is missing or cannot be decoded loads as empty.
 */
MUST_CHECK struct error *debug_section_load(const struct elf_file *file, const char *name,
					    const struct link_addr *section_addresses,
					    struct debug_section *section);
/* The same for one of several sections that share a name. */
MUST_CHECK struct error *debug_section_read(const struct elf_file *file,
					    const struct elf_section *stored,
					    const struct link_addr *section_addresses,
					    struct debug_section *section);
void debug_section_free(struct debug_section *section);

static inline size_t debug_section_memory(const struct debug_section *section)
{
	return section->copy ? section->bytes.size : 0;
}

/* Linkers leave the DWARF of code that they discard, with addresses below this. */
uint64_t lowest_code_address(const struct elf_file *file);
