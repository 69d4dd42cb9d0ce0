/*
 * Writes the kernel's records of a stored recording in time order, with their stacks unwound. The
 * caller reads the same recording in file order and writes the other records, so that those keep
 * their rounds.
 */
#pragma once

#include "record/convert/converter.h"
#include "recording/writer.h"
#include "session/session.h"

/* A zeroed copy may be freed. */
struct sorted_copy {
	struct record_source *source;
	struct recording_writer *writer;
	struct converter converter;
	struct text sample;
	struct record next; /* read, but not due yet; or zeroed */
	uint64_t newest, newest_of_last_round;
};

/* The session lends its source and its machine, and must not be run. */
MUST_CHECK struct error *sorted_copy_init(struct sorted_copy *copy, struct session *session,
					  struct recording_writer *writer);
void sorted_copy_free(struct sorted_copy *copy);

/* Takes each record in file order. At the end of a round it writes what that round releases. */
MUST_CHECK struct error *sorted_copy_keep_pace(struct sorted_copy *copy,
					       const struct record *record);
/* Writes the remaining records. */
MUST_CHECK struct error *sorted_copy_finish(struct sorted_copy *copy);
