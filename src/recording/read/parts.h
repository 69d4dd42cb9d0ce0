/*
 * The files of a recording, read as one series of records in the order stored. A file or a pipe is
 * one part. A directory has one with the header, and one for each thread of `perf record
 * --threads`.
 */
#pragma once

#include "recording/read/reader.h"
#include "recording/read/stream.h"
#include "recording/sample_id.h"

struct part {
	struct medium medium;
	struct stream stream;
	const struct block *latest_block;
	uint64_t latest_time;
	bool is_known_to_be_cut, is_done;
};

/* Set `info` and `options`, and zero the rest. */
struct parts {
	struct recording_info *info;
	struct reader_options options;

	VEC(struct part *) all;
	struct part *current; /* NULL at the end */
	uint64_t total_size;  /* 0 for a pipe */
	size_t buffered;      /* see block.h */
	uint64_t stray_samples;
};

/* Each of these reads the header into the info. */
MUST_CHECK struct error *parts_open(struct parts *parts, const char *path);
MUST_CHECK struct error *parts_open_fds(struct parts *parts, const int *fds, size_t count,
					const char *name);
MUST_CHECK struct error *parts_open_bytes(struct parts *parts, struct bytes bytes,
					  const char *name);
MUST_CHECK struct error *parts_open_again(struct parts *parts, const struct parts *first);
void parts_close(struct parts *parts);

/* For messages. */
const char *parts_name(const struct parts *parts);

/* Moves on to the part that is furthest behind in time, so that few records have to wait. */
void parts_choose(struct parts *parts);
/* Warns if the current part ended early, and moves on. */
void parts_end_current(struct parts *parts);

/* Yields a record of which `offset` and `is_stable` are not filled in yet. */
MUST_CHECK static inline struct error *parts_next(struct parts *parts, struct cut_record *cut,
						  struct record *record)
{
	while (likely(parts->current)) {
		TRY(stream_next(&parts->current->stream, cut));
		if (unlikely(!cut->data))
			parts_end_current(parts);
		else if (unlikely(!record_identify(parts->info, cut->data, record)))
			parts->stray_samples++;
		else
			return NULL;
	}
	*cut = (struct cut_record){ 0 };
	*record = (struct record){ 0 };
	return NULL;
}
