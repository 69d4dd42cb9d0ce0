/* Counts the records of each type in a recording, for `report --stats` and -D. */
#pragma once

#include "recording/read/reader.h"

/*
 * Reads `reader` to its end; no record may have been read from it yet. `put_record`, unless it is
 * NULL, prints each record before the counts. The caller still closes the reader.
 */
MUST_CHECK struct error *stats_print(struct reader *reader,
				     void (*put_record)(struct text *, const struct record *),
				     struct sink *sink);
