/*
 * Searches all of a file's DWARF for code: the copies of an inlined function, or those of a source
 * line. Each unit is read for the search alone, so memory does not grow with the file.
 */
#pragma once

#include "base/arena.h"
#include "base/scan.h"
#include "format/dwarf/debug_info.h"

/* The caller may embed this struct. */
struct inlined_query {
	const char *stem; /* a part of every wanted name, whether that is mangled or not */
	/* `name` is the linkage name, or else the qualified one. It is called from any thread. */
	struct error *(*matches)(const struct inlined_query *query, const char *name, bool *answer);
};

/* Up to two different source files. */
struct file_pair {
	const char *first, *other;
};

/* A zeroed struct is empty. */
struct dwarf_hits {
	VEC(struct link_addr) addresses; /* in no order, and maybe with repeats */
	bool has_more;			 /* one unit has more copies than a probe could take */
	bool is_uncertain; /* an inlined copy is in pieces, and nothing says which comes first */

	/* Of a search for a line: */
	struct file_pair files; /* that have the wanted name */
	uint32_t next_line;	/* the first after the wanted one that has code, or 0 */
	struct arena arena;
};

void dwarf_hits_free(struct dwarf_hits *found);

/* Finds where each inlined copy is entered. `pool` may be NULL. */
MUST_CHECK struct error *debug_info_find_inlined(struct debug_info *info, struct pool *pool,
						 const struct inlined_query *query,
						 struct dwarf_hits *found);

/*
 * Finds where each copy of a line begins. `file` is the last components of its path. If it has a
 * slash and fits several files, it means the one to which it leads from the folder of the build.
 */
MUST_CHECK struct error *debug_info_find_line(struct debug_info *info, struct pool *pool,
					      struct slice file, uint32_t line,
					      struct dwarf_hits *found);
