/* Reads the link to a supplement, the file to which dwz moves the DWARF that files share. */
#pragma once

#include "format/elf/elf_file.h"

struct supplement_link {
	const char *name; /* in the file's image; "" if it has no supplement */
	struct build_id id;
};

/* Reads the link from .gnu_debugaltlink, or from DWARF 5's .debug_sup. */
struct supplement_link supplement_link_of(const struct elf_file *file);
/* Returns a supplement's own id, which the links to it must match. */
struct build_id supplement_id(const struct elf_file *supplement);
