/*
 * Reads a perf.data file, pipe or directory as a record source.
 *
 * Damage is not an error once the header is read: the source yields what is whole and warns once,
 * with the offset.
 */
#pragma once

#include "base/notifier.h"
#include "recording/info.h"

struct reader;

struct reader_options {
	const struct notifier *notifier;
	bool may_map;	    /* see file_load() */
	bool in_file_order; /* for dumps and rewriting: no sorting, and FINISHED_ROUND is kept */
};

/* "-" is standard input. On a pipe, this reads ahead until the events are known. */
MUST_CHECK struct error *reader_open(const char *path, const struct reader_options *options,
				     struct reader **reader);
void reader_close(struct reader *reader);
DEFINE_AUTO(reader_close, struct reader)

struct record_source *reader_source(struct reader *reader);
