/* Lists a recording's threads as a tree of forks, for `report --tasks`. */
#pragma once

#include "base/text.h"
#include "recording/record.h"

/* Reads `source` to its end. A thread id that was used again has a line for each thread. */
MUST_CHECK struct error *tasks_print(struct record_source *source, struct sink *sink);
