/*
 * Cuts the data of one file or pipe into whole records, in the order stored. It turns them into
 * our byte order, and follows each COMPRESSED record with the records inside it.
 */
#pragma once

#include <zstd.h>

#include "base/text.h"
#include "recording/info.h"
#include "recording/read/record_block.h"

/* The part of a block that has not been cut yet. */
struct unparsed_bytes {
	struct record_block *block;
	const uint8_t *next;
	size_t left;
};

/* Valid until the next record is cut, or for as long as `block` is retained. */
struct raw_record {
	const uint8_t *data; /* NULL at the end */
	struct record_block *block;
	uint64_t offset; /* of the record, or of the COMPRESSED record that completed it */
	bool was_compressed;
};

enum stream_damage {
	DAMAGE_NONE,
	DAMAGE_TRUNCATED,   /* the data ends inside a record */
	DAMAGE_NO_RECORD,   /* what should be a record's header is none */
	DAMAGE_TEXT,	    /* the same, and it is text */
	DAMAGE_COMPRESSION, /* zstd cannot decode it */
	DAMAGE_RATIO,	    /* LIMIT_COMPRESSION_RATIO */
};

struct record_stream {
	/* Set these four, and zero the rest. */
	const struct recording_info *info;
	const struct byte_source *input;
	struct file_section unread; /* what has not been cut yet */
	size_t *buffered;	    /* see block.h */

	struct unparsed_bytes stored;
	uint64_t trailing; /* bytes of data that follow the last record, outside its size */
	struct record_block *trailing_owner; /* holds that record while the data is read */
	struct raw_record put_back;

	struct unparsed_bytes inflated;
	ZSTD_DCtx *zstd;
	ZSTD_inBuffer deflated;
	bool is_inflating;
	uint64_t deflated_total, inflated_total;

	uint64_t offset; /* of the last stored record, or of the damage */
	bool has_ended;
	enum stream_damage damage; /* why it ended early */
};

MUST_CHECK struct error *record_stream_next(struct record_stream *stream,
					    struct raw_record *record);

/*
 * For a user that can walk samples quicker than they are cut: the bytes at hand that follow the
 * record that was cut last, and the skipping of some whole samples among them.
 */
struct bytes record_stream_peek(const struct record_stream *stream, const struct raw_record *last);
void record_stream_skip(struct record_stream *stream, const struct raw_record *last, size_t size);

/* The record that was cut last will come once more. */
void record_stream_put_back(struct record_stream *stream, const struct raw_record *record);

/* Passes on the data that follows an AUXTRACE or TRACING_DATA record. It is skipped otherwise. */
MUST_CHECK struct error *record_stream_copy_trailing(struct record_stream *stream,
						     struct sink *sink);

void record_stream_free(struct record_stream *stream);
