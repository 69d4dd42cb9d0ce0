/*
 * The files of a recording, read as one series of records in the order stored. A file or a pipe is
 * one part. A directory has one with the header, and one for each thread of `perf record
 * --threads`.
 */
#pragma once

#include "recording/read/reader.h"
#include "recording/read/stream.h"
#include "recording/sample_id.h"

struct recording_file {
	struct byte_source input;
	struct record_stream stream;
	const struct record_block *latest_block;
	uint64_t latest_time;
	bool is_known_truncated, is_done;
};

/* Set `info` and `options`, and zero the rest. */
struct recording_files {
	struct recording_info *info;
	struct reader_options options;

	VEC(struct recording_file *) all;
	struct recording_file *current; /* NULL at the end */
	uint64_t total_size;		/* 0 for a pipe */
	size_t buffered;		/* see block.h */
	uint64_t stray_samples;
};

/* Each of these reads the header into the info. */
MUST_CHECK struct error *recording_files_open(struct recording_files *files, const char *path);
MUST_CHECK struct error *recording_files_open_fds(struct recording_files *files, const int *fds,
						  size_t count, const char *name);
MUST_CHECK struct error *recording_files_open_bytes(struct recording_files *files,
						    struct bytes bytes, const char *name);
MUST_CHECK struct error *recording_files_open_again(struct recording_files *files,
						    const struct recording_files *first);
void recording_files_close(struct recording_files *files);

/* For messages. */
const char *recording_files_name(const struct recording_files *files);

/* Moves on to the part that is furthest behind in time, so that few records have to wait. */
void recording_files_choose_next(struct recording_files *files);
/* Warns if the current part ended early, and moves on. */
void recording_files_end_current(struct recording_files *files);

/* Yields a record of which `offset` and `is_stable` are not filled in yet. */
MUST_CHECK static inline struct error *
recording_files_next(struct recording_files *files, struct raw_record *raw, struct record *record)
{
	while (likely(files->current)) {
		TRY(record_stream_next(&files->current->stream, raw));
		if (unlikely(!raw->data))
			recording_files_end_current(files);
		else if (unlikely(!record_identify(files->info, raw->data, record)))
			files->stray_samples++;
		else
			return NULL;
	}
	*raw = (struct raw_record){ 0 };
	*record = (struct record){ 0 };
	return NULL;
}
