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
/* Descriptors and bytes that are given to a reader stay the caller's, and must outlive it. */
MUST_CHECK struct error *reader_open_fd(int fd, const char *name,
					const struct reader_options *options,
					struct reader **reader);
/* Opens a directory recording from the descriptors of its files. The first has the header. */
MUST_CHECK struct error *reader_open_fds(const int *fds, size_t count, const char *name,
					 const struct reader_options *options,
					 struct reader **reader);
/* Reads a recording from memory, where a fuzzer's sanitizer sees every overrun. */
MUST_CHECK struct error *reader_open_bytes(struct bytes bytes, const char *name,
					   const struct reader_options *options,
					   struct reader **reader);
void reader_close(struct reader *reader);
DEFINE_AUTO(reader_close, struct reader)

struct record_source *reader_source(struct reader *reader);
/* The bytes of records in all the recording's files, as stored. It is 0 for a pipe. */
uint64_t reader_total_size(const struct reader *reader);

/*
 * Makes the source yield every record as stored, FINISHED_ROUND and COMPRESSED included, without
 * joining deferred call chains. Call it before the first record is taken.
 */
void reader_keep_file_order(struct reader *reader);

/* Copies the trace data of the AUXTRACE record that was just yielded in file order. */
MUST_CHECK struct error *reader_copy_trace(struct reader *reader, struct sink *sink);

/* Whether `name` is "data.N", the file of one thread of `perf record --threads`. */
bool is_data_file_name(const char *name);
