/*
 * Splits the data of one file or pipe into whole records, in stored order. It converts them to this
 * machine's byte order, and follows each COMPRESSED record with the records inside it.
 */
#pragma once

#include <zstd.h>

#include "base/text.h"
#include "recording/info.h"
#include "recording/read/record_block.h"

/* The part of a block that has not been split into records yet. */
struct unparsed_bytes {
	struct record_block *block;
	const uint8_t *next;
	size_t left;
};

/* A whole record. It is valid until the stream's next one, or while `block` is retained. */
struct raw_record {
	const uint8_t *data; /* NULL at the end */
	struct record_block *block;
	uint64_t offset; /* of the record, or of the COMPRESSED record that completed it */
	bool was_compressed;
};

enum stream_damage {
	DAMAGE_NONE,
	DAMAGE_TRUNCATED,   /* the data ends inside a record */
	DAMAGE_NO_RECORD,   /* the bytes are not a record header */
	DAMAGE_TEXT,	    /* the bytes are text instead of a record header */
	DAMAGE_COMPRESSION, /* zstd cannot decode a COMPRESSED record */
	DAMAGE_RATIO,	    /* the data expands beyond LIMIT_COMPRESSION_RATIO */
};

struct record_stream {
	/* Set `info`, `input`, `unread` and `buffered`, and zero the other members. */
	const struct recording_info *info;
	const struct byte_source *input;
	struct file_section unread; /* the part of the input that has not been yielded */
	size_t *buffered;	    /* see record_block.h */

	struct unparsed_bytes stored;
	uint64_t trailing; /* bytes of data that follow the last record, outside its size */
	struct record_block *trailing_owner; /* keeps that record alive while the data is read */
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
 * A fast path for scanning samples: record_stream_peek() returns the bytes at hand after `last`,
 * the latest record, and record_stream_skip() consumes `size` bytes of whole samples from them.
 */
struct bytes record_stream_peek(const struct record_stream *stream, const struct raw_record *last);
void record_stream_skip(struct record_stream *stream, const struct raw_record *last, size_t size);

/* Makes the stream yield its latest record once more. */
void record_stream_put_back(struct record_stream *stream, const struct raw_record *record);

/* Copies the data that follows an AUXTRACE or TRACING_DATA record, which is otherwise skipped. */
MUST_CHECK struct error *record_stream_copy_trailing(struct record_stream *stream,
						     struct sink *sink);

void record_stream_free(struct record_stream *stream);
