/* Prints a recording's header and feature sections as the comment lines of --header. */
#pragma once

#include "base/text.h"
#include "recording/info.h"

/*
 * Appends the whole header, with its "# ========" rules. `in_full` adds the topology and the
 * caches, like perf's -I.
 */
void header_print(struct text *text, const struct recording_info *info, bool in_full);
