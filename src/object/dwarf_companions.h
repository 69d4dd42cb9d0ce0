/*
 * Searches for the companions of a file's DWARF: dwz's supplement, a .dwo for each unit, or one
 * .dwp for all of them. Each is used only if it carries the id that the main file asks for.
 */
#pragma once

#include "format/dwarf/split_dwarf.h"
#include "object/catalog.h"

struct companion_places {
	const char *root;	 /* confines paths; see file_open() */
	const char *path;	 /* of the main file, with the root that it was opened under */
	const char *cache_entry; /* optional: where `record` kept the files; outside the root */
	/* Optional, if the DWARF is in a separate file: split DWARF may lie beside the program. */
	const char *program_root, *program_path;
	bool may_map;
};

/*
 * Finds a file's dwz supplement, which the lease then holds, or yields NULL. `servers` is a catalog
 * whose debuginfod servers are asked last, or NULL.
 */
MUST_CHECK struct error *companion_find_supplement(const struct companion_places *places,
						   const struct elf_file *file,
						   struct store_lease *lease,
						   struct catalog *servers,
						   const struct elf_file **supplement);

/* Opens the .dwp, or leaves `package` closed if there is none. Close it even on failure. */
MUST_CHECK struct error *companion_open_package(const struct companion_places *places,
						struct pool *pool, struct split_dwarf *package);
/*
 * Opens the full unit that `skeleton` stands for, from the package or from its own .dwo. Leaves
 * `split` closed if there is none. Close it even on failure.
 */
MUST_CHECK struct error *companion_open_split_unit(const struct companion_places *places,
						   struct pool *pool,
						   const struct split_dwarf *package,
						   const struct dwarf_unit *skeleton,
						   struct split_dwarf *split);
