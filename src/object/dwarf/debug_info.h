/* Source lines and inlined calls from one file's DWARF. Queries are safe from any thread. */
#pragma once

#include "base/pool.h"
#include "object/elf/elf_file.h"
#include "object/object.h"

struct catalog;
struct debug_info;

struct debug_info_options {
	const char *root;	 /* for dwz and split DWARF files, as for file_open() */
	const char *cache_entry; /* optional: where `record` kept those files; outside the root */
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

/* As object_lines_at(). Damaged DWARF gives no lines, not an error. */
MUST_CHECK struct error *debug_info_lines_at(struct debug_info *info, struct link_addr address,
					     struct source_lines *lines);
