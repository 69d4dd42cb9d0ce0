/*
 * The search for the other files that one file's DWARF can be spread over: dwz's supplement, a .dwo
 * for each unit, or one .dwp for all of them. Each is used only if it carries the id that the main
 * file asks for.
 */
#pragma once

#include "format/dwarf/split_dwarf.h"
#include "object/catalog.h"

struct companion_places {
	const char *root;	 /* as for file_open() */
	const char *path;	 /* of the main file, with the root that it was opened under */
	const char *cache_entry; /* optional: where `record` kept the files; outside the root */
	/* Optional, if the DWARF is in a separate file: split DWARF may lie beside the program. */
	const char *program_root, *program_path;
	bool may_map;
};

/*
 * `supplement` is held by the lease, and is NULL if there is none to be found. `servers` is a
 * catalog whose debuginfod servers are asked last, or NULL.
 */
MUST_CHECK struct error *companion_find_supplement(const struct companion_places *places,
						   const struct elf_file *file,
						   struct store_lease *lease,
						   struct catalog *servers,
						   const struct elf_file **supplement);

/* Leaves `package` closed if there is none to be found. Close it either way. */
MUST_CHECK struct error *companion_open_package(const struct companion_places *places,
						struct pool *pool, struct split_dwarf *package);
/*
 * Opens the full unit that `skeleton` stands for, from the package or from its own file. Leaves
 * `split` closed if there is none to be found. Close it either way.
 */
MUST_CHECK struct error *companion_open_split_unit(const struct companion_places *places,
						   struct pool *pool,
						   const struct split_dwarf *package,
						   const struct dwarf_unit *skeleton,
						   struct split_dwarf *split);
