/*
 * Reads the files of a recording as one series of records, each file in its stored order. A plain
 * perf.data or a pipe is one file. A directory has the file `data` with the header, and a file
 * `data.N` for each thread of `perf record --threads`.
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

/* Set `info` and `options`, and zero the other members. */
struct recording_files {
	struct recording_info *info;
	struct reader_options options;

	VEC(struct recording_file *) all;
	struct recording_file *current; /* NULL at the end */
	uint64_t total_size;		/* 0 for a pipe */
	size_t buffered;		/* bytes in the buffers of all files; see record_block.h */
	uint64_t stray_samples;
};

/* Each recording_files_open*() function also reads the header into `info`. */
MUST_CHECK struct error *recording_files_open(struct recording_files *files, const char *path);
MUST_CHECK struct error *recording_files_open_fds(struct recording_files *files, const int *fds,
						  size_t count, const char *name);
MUST_CHECK struct error *recording_files_open_bytes(struct recording_files *files,
						    struct bytes bytes, const char *name);
/* Opens a second view of the files of `first`, which must outlive it. */
MUST_CHECK struct error *recording_files_open_again(struct recording_files *files,
						    const struct recording_files *first);
void recording_files_close(struct recording_files *files);

/* Returns the recording's name for messages. */
const char *recording_files_name(const struct recording_files *files);

/* Makes the file that is furthest behind in time current, so that few records have to wait. */
void recording_files_choose_next(struct recording_files *files);
/* Warns if the current file ended early, and moves on to another. */
void recording_files_end_current(struct recording_files *files);

/* Yields the next record, with NULL `data` at the end. `offset` and `is_stable` are not set. */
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
