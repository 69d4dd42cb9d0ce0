/* Keeps one copy of each distinct string, so that equal strings can be compared as pointers. */
#pragma once

#include "base/arena.h"
#include "base/table.h"

/* Finds the string's copy in `known`, or else makes one in `arena` and adds it. */
MUST_CHECK struct error *intern_string(struct table *known, struct arena *arena, const char *string,
				       const char **copy);
