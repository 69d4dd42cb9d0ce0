/*
 * The other files that DWARF can be spread over: dwz's supplement, a .dwo for each unit, or one
 * .dwp for all of them. Each is used only if it carries the id that the main file asks for.
 */
#pragma once

#include "format/dwarf/debug_info.h"
#include "format/dwarf/dwarf_file.h"

/* A zeroed one is closed. It must not move while it is open. */
struct companion {
	struct elf_file *elf; /* NULL for a part of a package */
	struct dwarf_file dwarf;
	struct debug_section index; /* of a package */
};

/* The file that companions are sought for. */
struct companion_search {
	const struct elf_file *file;
	const struct debug_info_options *options;
};

/* These leave the companion closed when there is none to be found. */
MUST_CHECK struct error *companion_open_supplement(const struct companion_search *search,
						   struct companion *supplement);
MUST_CHECK struct error *companion_open_package(const struct companion_search *search,
						struct companion *package);

/* The full unit that `skeleton` stands for, from the package or from its own file; or NULL. */
MUST_CHECK struct error *companion_open_split_unit(const struct companion_search *search,
						   const struct companion *package,
						   const struct unit *skeleton,
						   struct companion *split,
						   const struct unit **unit);

void companion_close(struct companion *companion);
