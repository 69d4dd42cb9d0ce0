/*
 * Looks up source lines, inlined calls and types in one file's DWARF. Queries are safe from any
 * thread, and keep no pointer to their arguments. A query that ran out of memory leaves no trace.
 */
#pragma once

#include "format/elf/elf_file.h"
#include "format/source_line.h"

struct debug_info;
struct dwarf_file;
struct dwarf_unit;
struct pool;
struct global_symbol;
struct type_source;

/* Finds split DWARF in other files for the reader. The implementer embeds this struct. */
struct split_unit_finder {
	/* Called from any thread. Sets `full` to NULL, or to a unit that outlives the reader. */
	struct error *(*find)(struct split_unit_finder *finder, const struct dwarf_unit *skeleton,
			      const struct dwarf_unit **full);
};

bool elf_file_has_dwarf(const struct elf_file *file);

/* `dwarf` must be loaded from `elf`, with its units. Both, and `finder`, must outlive `info`. */
MUST_CHECK struct error *debug_info_open(const struct elf_file *elf, struct dwarf_file *dwarf,
					 struct split_unit_finder *finder,
					 struct debug_info **info);
void debug_info_close(struct debug_info *info);
/* Returns the memory used so far, without that of the files. No query may be running. */
size_t debug_info_memory(const struct debug_info *info);

/*
 * Replaces the levels of `lines`, as object_lines_at() does. `built_by` is copied to the innermost
 * level. Damaged DWARF gives no lines, not an error.
 */
MUST_CHECK struct error *debug_info_lines_at(struct debug_info *info, struct link_addr address,
					     uint64_t built_by, struct source_lines *lines);

/*
 * Opens the types of the unit that has a function, once no other thread has them open. Yields NULL
 * unless there is such a unit, of C, C++ or Rust. `pool` may be NULL.
 */
MUST_CHECK struct error *debug_info_open_types(struct debug_info *info,
					       const struct global_symbol *function,
					       struct pool *pool, struct type_source **source);

struct function_names {
	VEC(const char *) list;
};

/* Adds the names of the functions with code at the address. It may stop once it has `wanted`. */
MUST_CHECK struct error *debug_info_functions_at(struct debug_info *info, struct link_addr address,
						 const char *wanted, struct function_names *names);
/* Whether several units have code at the address, as after folding. It flattens no unit. */
bool debug_info_is_shared(const struct debug_info *info, struct link_addr address);

/* Whether `symbol`, at `start`, may be a folded function rather than an alias of the one there. */
MUST_CHECK struct error *debug_info_shows_folding(struct debug_info *info, struct link_addr start,
						  const char *symbol, bool *answer);
