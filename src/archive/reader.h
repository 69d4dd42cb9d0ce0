/*
 * The archive reader answers the queries of objects from the facts in an archive's member
 * `objects`. It is immutable once open, so any number of threads and sessions may share it.
 */
#pragma once

#include "object/interposer.h"

struct archive_reader;

/* `member` is untrusted, and must outlive the reader. Errors call the archive `name`. */
MUST_CHECK struct error *archive_reader_open(struct bytes member, const char *name,
					     struct archive_reader **reader);
void archive_reader_close(struct archive_reader *reader);
DEFINE_AUTO(archive_reader_close, struct archive_reader)

/* The substitute for a session's search options, or NULL if `reader` is NULL. */
struct interposer *archive_reader_interposer(struct archive_reader *reader);
