/* dwz moves what several files' DWARF has in common to a supplement, which each of them names. */
#pragma once

#include "format/elf/elf_file.h"

struct supplement_link {
	const char *name; /* in the file's image; "" if it has no supplement */
	struct build_id id;
};

/* From .gnu_debugaltlink, or from DWARF 5's .debug_sup. */
struct supplement_link supplement_link_of(const struct elf_file *file);
/* The id that links to this supplement carry. */
struct build_id supplement_id(const struct elf_file *supplement);
