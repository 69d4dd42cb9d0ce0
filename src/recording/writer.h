/*
 * Writes a recording that perf reads, as a file or as a pipe.
 *
 * What was flushed can be read even if the writer never finishes. After a failed write, such as on
 * a full disk, writer_finish() still leaves a valid file that holds the records that fitted.
 */
#pragma once

#include "base/text.h"
#include "recording/info.h"

struct writer;

struct writer_options {
	int fd;		  /* stays the caller's; unless `is_pipe`, an empty file that can seek */
	const char *name; /* for errors */
	bool is_pipe;
	int compression_level; /* zstd's; 0 for none */
	struct sink *sink;     /* optional: takes a pipe's bytes in place of `fd` */
};

/*
 * `info` must outlive the writer, and have all its events and ids. The features are made from its
 * members (strings, CPU count, command line, events, groups, sample times, build-ids, tracing
 * data) and from any that recording_set_feature() added. A pipe gets them now, and a file from
 * writer_finish(). Build-ids that are added meanwhile reach a pipe before the next record.
 */
MUST_CHECK struct error *writer_create(const struct writer_options *options,
				       const struct recording_info *info, struct writer **writer);
/* Frees it without writing anything more. */
void writer_destroy(struct writer *writer);
DEFINE_AUTO(writer_destroy, struct writer)

/* Takes one or more whole records, headers included. They are buffered. */
MUST_CHECK struct error *writer_put(struct writer *writer, const void *records, size_t size);
/* Puts a FINISHED_ROUND record, and flushes. */
MUST_CHECK struct error *writer_end_round(struct writer *writer);
MUST_CHECK struct error *writer_flush(struct writer *writer);

/* Takes the trace data that follows an AUXTRACE record. */
struct sink *writer_trace_sink(struct writer *writer);

/* Flushes, and completes a file's header. Call it after a failure too. */
MUST_CHECK struct error *writer_finish(struct writer *writer);

/* The bytes written so far. */
uint64_t writer_size(const struct writer *writer);
