/*
 * Writes a recording that perf reads, as a file or as a pipe.
 *
 * What was flushed can be read even if the writer never finishes. After a failed write, such as on
 * a full disk, recording_writer_finish() still leaves a valid file that holds the records that
 * fitted.
 */
#pragma once

#include "base/text.h"
#include "recording/info.h"

struct recording_writer;

struct recording_writer_options {
	int fd;		  /* stays the caller's; unless `is_pipe`, an empty file that can seek */
	const char *name; /* for errors */
	bool is_pipe;
	int compression_level; /* zstd's; 0 for none */
	struct sink *sink;     /* optional: takes a pipe's bytes in place of `fd` */
};

/*
 * `info` must outlive the writer, and already have all its events and ids. The features are made
 * from its members (strings, CPU count, command line, events, groups, sample times, build-ids,
 * tracing data) and from any that recording_set_feature() added. A pipe gets the features now, and
 * a file gets them from recording_writer_finish(). Build-ids that are added later reach a pipe
 * before the next record.
 */
MUST_CHECK struct error *recording_writer_create(const struct recording_writer_options *options,
						 const struct recording_info *info,
						 struct recording_writer **writer);
/* Frees the writer without writing anything more. */
void recording_writer_destroy(struct recording_writer *writer);
DEFINE_AUTO(recording_writer_destroy, struct recording_writer)

/* Buffers one or more whole records, headers included. */
MUST_CHECK struct error *recording_writer_put(struct recording_writer *writer, const void *records,
					      size_t size);
/* Writes a FINISHED_ROUND record, and flushes. */
MUST_CHECK struct error *recording_writer_end_round(struct recording_writer *writer);
MUST_CHECK struct error *recording_writer_flush(struct recording_writer *writer);

/* Returns the sink for the trace data that follows an AUXTRACE record. */
struct sink *recording_writer_trace_sink(struct recording_writer *writer);

/* Flushes, and completes a file's header. Call it after a failure too. */
MUST_CHECK struct error *recording_writer_finish(struct recording_writer *writer);

/* Returns the number of bytes written so far, which excludes those still buffered. */
uint64_t recording_writer_size(const struct recording_writer *writer);
/* Returns how many bytes wait to be written, without those that wait to be compressed. */
size_t recording_writer_buffered(const struct recording_writer *writer);
