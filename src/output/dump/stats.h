/* How many records of each type a recording has: `report --stats`. */
#pragma once

#include "recording/read/reader.h"

/*
 * Consumes a reader from which nothing has been taken. Unless `put_record` is NULL, what it says of
 * each record comes before the counts.
 */
MUST_CHECK struct error *stats_print(struct reader *reader,
				     void (*put_record)(struct text *, const struct record *),
				     struct sink *sink);
