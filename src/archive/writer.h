/*
 * The archive writer wraps the objects of any number of sessions, stores every answer that they
 * give, and encodes them all as an archive's member `objects`.
 *
 * Only the thread that created a writer may query those objects, so the sessions must have one
 * job. That spares a lock, and makes the order of the answers, and so the archive, repeatable.
 */
#pragma once

#include "base/text.h"
#include "object/catalog.h"

struct archive_writer;

MUST_CHECK struct error *archive_writer_create(struct archive_writer **writer);
void archive_writer_destroy(struct archive_writer *writer);
DEFINE_AUTO(archive_writer_destroy, struct archive_writer)

/* The wrapper for a session's search options. It lives as long as the writer. */
struct interposer *archive_writer_interposer(struct archive_writer *writer);

/*
 * Stores the verdicts of each object that has none stored yet. Every object of a guest is stored,
 * even without a verdict, since the recording may lack the guest's maps.
 */
MUST_CHECK struct error *archive_writer_add_verdicts(struct archive_writer *writer,
						     const struct catalog *catalog);

/* Stores every name of the symbols found so far, so that they can be looked up by name. */
MUST_CHECK struct error *archive_writer_add_names(struct archive_writer *writer,
						  const struct catalog *catalog);

/* Appends all that is stored to `member`. */
MUST_CHECK struct error *archive_writer_encode(struct archive_writer *writer, struct text *member);
