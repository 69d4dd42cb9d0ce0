/*
 * Under -gsplit-dwarf a program has only a skeleton of each unit. The full unit is in a .dwo file
 * of its own, or with all the others in a .dwp package, and carries the skeleton's id.
 */
#pragma once

#include "format/dwarf/dwarf_file.h"

/*
 * A package, a .dwo file, or one unit's part of a package. It must not move, and is closed if
 * zeroed.
 */
struct split_dwarf {
	struct elf_file *elf; /* owned; NULL for a part of a package */
	struct dwarf_file dwarf;
	struct debug_section index;    /* of a package */
	const struct dwarf_unit *unit; /* the full unit, unless this is a package */
};

/* The .dwo file that a skeleton names. Either string may be NULL. */
struct split_name {
	const char *directory, *name;
};

struct split_name split_name_of(const struct dwarf_unit *skeleton);

/* Reads the package whose `elf` the caller has set. The caller closes it even on failure. */
MUST_CHECK struct error *split_dwarf_read_package(struct split_dwarf *package, struct pool *pool);
/* Reads the .dwo file whose `elf` the caller has set, and closes it unless it has the unit. */
MUST_CHECK struct error *split_dwarf_read_unit(struct split_dwarf *split,
					       const struct dwarf_unit *skeleton,
					       struct pool *pool);
/* Opens a unit of the package, which must outlive `split`. Without one, `split` stays closed. */
MUST_CHECK struct error *split_dwarf_borrow_unit(struct split_dwarf *split,
						 const struct dwarf_unit *skeleton,
						 const struct split_dwarf *package);

void split_dwarf_close(struct split_dwarf *split);
size_t split_dwarf_memory(const struct split_dwarf *split);
