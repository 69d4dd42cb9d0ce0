/* Source lines and inlined calls from one file's DWARF. Queries are safe from any thread. */
#pragma once

#include "base/pool.h"
#include "format/elf/elf_file.h"
#include "format/source_line.h"

struct catalog;
struct debug_info;

struct debug_info_options {
	const char *root;	 /* for dwz and split DWARF files, as for file_open() */
	const char *cache_entry; /* optional: where `record` kept those files; outside the root */
	/* Optional, if the DWARF is in a separate file: split DWARF may lie beside the program. */
	const char *program_root, *program_path;
	uint64_t built_by; /* optional: an earlier time than the file's own, as in source_line */
	bool may_map;
	struct pool *pool;
	struct catalog *servers; /* optional: asks its debuginfod servers for a dwz file */
	/* For a relocatable file (a module): where each section lies, by section number. */
	const struct link_addr *section_addresses;
};

bool elf_file_has_dwarf(const struct elf_file *file);

/* `file` and what `options` points at must outlive it. */
MUST_CHECK struct error *debug_info_open(const struct elf_file *file,
					 const struct debug_info_options *options,
					 struct debug_info **info);
void debug_info_close(struct debug_info *info);

/* As the operation lines_at. Damaged DWARF gives no lines, not an error. */
MUST_CHECK struct error *debug_info_lines_at(struct debug_info *info, struct link_addr address,
					     struct source_lines *lines);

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
