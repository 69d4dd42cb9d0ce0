/* The DWARF and the Go table of a program or library, opened when first asked for. */
#pragma once

#include "object/shared_dwarf.h"
#include "object/user/go_code.h"

/* A zeroed struct has loaded nothing yet. */
struct user_lines {
	struct once once;
	struct shared_dwarf dwarf;
	struct go_code *go;
};

/* Opens the DWARF on the first call. `debug_info` is NULL if no accepted source has any. */
MUST_CHECK struct error *user_lines_get(struct user_lines *lines, struct object *object,
					struct user_sources *sources,
					struct debug_info **debug_info);

/* Finds lines as object_lines_at() does: in the DWARF, or where that has none in the Go table. */
MUST_CHECK struct error *user_lines_at(struct user_lines *lines, struct object *object,
				       struct user_sources *sources, struct link_addr address,
				       struct source_lines *found);
