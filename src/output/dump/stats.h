/* How many records of each type a recording has: `report --stats`. */
#pragma once

#include "recording/reader.h"

/* Consumes a reader from which nothing has been taken. */
MUST_CHECK struct error *stats_print(struct reader *reader, struct sink *sink);
