/* Every record of a recording, decoded, in the order of the file: -D. */
#pragma once

#include "recording/read/reader.h"

/* Consumes a reader from which nothing has been taken. It ends with the counts of --stats. */
MUST_CHECK struct error *dump_records(struct reader *reader, struct sink *sink);
