/*
 * Source lines and inlined calls from one file's DWARF. Queries are safe from any thread, and keep
 * no pointer to their arguments. A query that ran out of memory leaves no trace.
 */
#pragma once

#include "format/elf/elf_file.h"
#include "format/source_line.h"

struct debug_info;
struct dwarf_file;
struct dwarf_unit;

/* Embed one, to give the reader the split DWARF that lies in other files. */
struct split_unit_finder {
	/* Called from any thread. `full` is NULL if not found, and else outlives the reader. */
	struct error *(*find)(struct split_unit_finder *finder, const struct dwarf_unit *skeleton,
			      const struct dwarf_unit **full);
};

bool elf_file_has_dwarf(const struct elf_file *file);

/* `dwarf` was loaded from `elf`, and has its units. All three must outlive the result. */
MUST_CHECK struct error *debug_info_open(const struct elf_file *elf, struct dwarf_file *dwarf,
					 struct split_unit_finder *finder,
					 struct debug_info **info);
void debug_info_close(struct debug_info *info);
/* The bytes taken so far, without those of the files. No query may be running. */
size_t debug_info_memory(const struct debug_info *info);

/*
 * Replaces the levels of `lines`, as object_lines_at() does. `built_by` is copied to the innermost
 * level. Damaged DWARF gives no lines, not an error.
 */
MUST_CHECK struct error *debug_info_lines_at(struct debug_info *info, struct link_addr address,
					     uint64_t built_by, struct source_lines *lines);

struct function_names {
	VEC(const char *) list;
};

/* Adds the functions that have code at the address. It may stop at the symbol `wanted`. */
MUST_CHECK struct error *debug_info_functions_at(struct debug_info *info, struct link_addr address,
						 const char *wanted, struct function_names *names);
/* Whether that may be more than one. It reads no unit. */
bool debug_info_is_shared(const struct debug_info *info, struct link_addr address);

/* Whether a symbol at `start` may be a folded function, and no mere alias of the one there. */
MUST_CHECK struct error *debug_info_shows_folding(struct debug_info *info, struct link_addr start,
						  const char *symbol, bool *answer);
