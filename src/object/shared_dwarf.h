/*
 * Gets a file's DWARF from the store. Each session searches for dwz's supplement itself, and what
 * it finds is part of the key. Split units are searched for only when first hit, so for a file that
 * has any, the places to look in are part of the key.
 */
#pragma once

#include "format/dwarf/debug_info.h"
#include "object/catalog.h"

/* The files must have come from the store. */
struct dwarf_request {
	const struct elf_file *file;
	/* For a relocatable file (a module): where each section lies, by section number. */
	const struct link_addr *section_addresses;

	const char *root, *cache_entry; /* see struct companion_places */
	const struct elf_file *program; /* optional: the program that `file` describes */
	const char *program_root, *program_path;
	bool asks_servers; /* ask debuginfod for the supplement */
};

/* A zeroed struct has no lines. */
struct shared_dwarf {
	struct debug_info *info; /* held by the catalog */
	uint64_t built_by;	 /* the code existed by then, in nanoseconds since 1970 */
};

MUST_CHECK struct error *shared_dwarf_get(struct catalog *catalog,
					  const struct dwarf_request *request,
					  struct shared_dwarf *dwarf);

MUST_CHECK static inline struct error *shared_dwarf_lines_at(const struct shared_dwarf *dwarf,
							     struct link_addr address,
							     struct source_lines *lines)
{
	return dwarf->info ? debug_info_lines_at(dwarf->info, address, dwarf->built_by, lines)
			   : NULL;
}

/*
 * These yield the whole DWARF of one kind of object, or NULL, for searches that no query makes.
 * `placement` gives a kernel's offsets for its addresses, and a module's addresses are its offsets.
 */
MUST_CHECK struct error *file_object_dwarf(struct object *object, struct debug_info **info);
MUST_CHECK struct error *kernel_object_dwarf(struct object *object, struct debug_info **info,
					     struct segment *placement);
MUST_CHECK struct error *module_object_dwarf(struct object *object, struct debug_info **info);
