/* The DWARF of a program or library, opened when first asked for. */
#pragma once

#include "object/shared_dwarf.h"
#include "object/user/sources.h"

/* A zeroed struct has loaded nothing yet. */
struct user_lines {
	struct once once;
	struct shared_dwarf dwarf;
};

/* Opens the DWARF on the first call. `debug_info` is NULL if no accepted source has any. */
MUST_CHECK struct error *user_lines_get(struct user_lines *lines, struct object *object,
					struct user_sources *sources,
					struct debug_info **debug_info);
