/*
 * Reads a perf.data file, pipe or directory as a record source.
 *
 * Damage is not an error once the header is read: the source yields what is whole and warns once,
 * with the offset.
 */
#pragma once

#include "base/notifier.h"
#include "base/text.h"
#include "recording/info.h"

struct reader;

struct reader_options {
	const struct notifier *notifier;
	bool may_map; /* see file_load() */
};

/* "-" is standard input. On a pipe, this reads ahead until the events are known. */
MUST_CHECK struct error *reader_open(const char *path, const struct reader_options *options,
				     struct reader **reader);
/* The descriptor and the bytes stay the caller's, and must outlive the reader. */
MUST_CHECK struct error *reader_open_fd(int fd, const char *name,
					const struct reader_options *options,
					struct reader **reader);
/* The files of a directory, the one with the header first. */
MUST_CHECK struct error *reader_open_fds(const int *fds, size_t count, const char *name,
					 const struct reader_options *options,
					 struct reader **reader);
MUST_CHECK struct error *reader_open_bytes(struct bytes bytes, const char *name,
					   const struct reader_options *options,
					   struct reader **reader);
void reader_close(struct reader *reader);
DEFINE_AUTO(reader_close, struct reader)

struct record_source *reader_source(struct reader *reader);

/*
 * For dumps and rewriting, before the first record is taken: the source then yields every record
 * as it is stored, FINISHED_ROUND and COMPRESSED included, and joins no deferred call chains.
 */
void reader_keep_file_order(struct reader *reader);

/* In file order, just after an AUXTRACE record: passes on the trace data that follows it. */
MUST_CHECK struct error *reader_copy_trace(struct reader *reader, struct sink *sink);

/* "data.N": in a directory, the records of one of `perf record --threads`. */
bool is_data_file_name(const char *name);
