/* What a recording says about itself, as the comment lines of --header. */
#pragma once

#include "base/text.h"
#include "recording/info.h"

/* From "# ========" to "# ========" and "#". `in_full` adds topology and caches, like perf's -I. */
void header_print(struct text *text, const struct recording_info *info, bool in_full);
