/*
 * Computes where the kernel's loader puts the sections of a module. The loader sorts them into four
 * regions, keeping the file's order within each. Before Linux 6.4 the regions follow each other
 * page by page. Since then each is allocated apart, so only the code's place follows from the
 * module's address.
 *
 * Init sections are freed, and have no place. In the object that stands for a module's init code,
 * only that code has one.
 */
#pragma once

#include "format/kernel/kernel_elf.h"
#include "object/kernel/kallsyms_source.h"

enum module_region {
	REGION_CODE,
	REGION_READ_ONLY,
	REGION_READ_ONLY_AFTER_INIT,
	REGION_DATA,
	REGION_COUNT,
	REGION_NONE = REGION_COUNT,
};

struct placed_section {
	enum module_region region;
	uint64_t size, alignment;  /* the loader's, which for a PLT are not the file's */
	struct file_offset offset; /* from the module's start, if `is_placed` */
	bool is_placed;
};

/* A zeroed layout is empty. */
struct module_layout {
	VEC(struct placed_section) sections; /* by section number */
	uint64_t region_sizes[REGION_COUNT];
	uint64_t symbols_size; /* at most, of the symbol table that the loader keeps */
	bool disagrees;	       /* module_layout_follow() was given a kallsyms of another build */
};

/* Computes a layout from the file alone. Free the layout even on failure. */
MUST_CHECK struct error *module_layout_compute(const struct elf_file *file, bool is_contiguous,
					       struct module_layout *layout);
void module_layout_free(struct module_layout *layout);

/*
 * Gets the layout of a file from the store, for a module or its init code. The layout follows
 * `kallsyms` unless that is NULL. `release` may be NULL too. The catalog holds the result.
 */
MUST_CHECK struct error *module_layout_for(const struct object *module, const struct elf_file *file,
					   const char *release,
					   const struct kallsyms_source *kallsyms,
					   const struct module_layout **layout);

/*
 * Moves sections to where a kallsyms shows their symbols, which settles what the file cannot:
 * separate regions, CPU errata and other architectures' tables. If the two are not of one build,
 * it sets `disagrees` and nothing moves.
 */
MUST_CHECK struct error *module_layout_follow(struct module_layout *layout,
					      const struct elf_file *file,
					      const struct kallsyms_source *kallsyms);

/* Whether the kernel could report this size for the module, under any configuration. */
bool module_layout_allows_size(const struct module_layout *layout, const struct elf_file *file,
			       const char *release, uint64_t size);

/* Returns the number of the placed code section that holds the offset, or 0. */
size_t module_layout_code_at(const struct module_layout *layout, struct file_offset offset);
