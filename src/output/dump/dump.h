/* Implements -D, which prints every record of a recording, decoded, in the order of the file. */
#pragma once

#include "recording/read/reader.h"

/*
 * Reads `reader` to its end; no record may have been read from it yet. The output ends with the
 * counts that --stats prints. The caller still closes the reader.
 */
MUST_CHECK struct error *dump_records(struct reader *reader, struct sink *sink);
