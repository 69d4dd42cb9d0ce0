/*
 * The core kernel's part of a kallsyms as a table, which is ready ten times sooner than its text.
 * It is in this machine's byte order and has no version, so whoever stores one must vouch for it.
 */
#pragma once

#include "format/kernel/kallsyms.h"

void kallsyms_table_put(struct text *out, const struct kallsyms *kallsyms);

/* The names point into `table`, which `name` names in errors. Free `kallsyms` even on failure. */
MUST_CHECK struct error *kallsyms_table_parse(struct bytes table, const char *name,
					      struct kallsyms *kallsyms);
