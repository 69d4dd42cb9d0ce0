/*
 * Cuts the data of one file or pipe into whole records, in the order stored. It turns them into
 * our byte order, and follows each COMPRESSED record with the records inside it.
 */
#pragma once

#include <zstd.h>

#include "base/text.h"
#include "recording/info.h"
#include "recording/read/block.h"

/* The part of a block that has not been cut yet. */
struct uncut {
	struct block *block;
	const uint8_t *next;
	size_t left;
};

/* Valid until the next record is cut, or for as long as `block` is retained. */
struct cut_record {
	const uint8_t *data; /* NULL at the end */
	struct block *block;
	uint64_t offset; /* of the record, or of the COMPRESSED record that completed it */
	bool was_compressed;
};

enum damage {
	DAMAGE_NONE,
	DAMAGE_CUT,	    /* the data ends inside a record */
	DAMAGE_NO_RECORD,   /* what should be a record's header is none */
	DAMAGE_TEXT,	    /* the same, and it is text */
	DAMAGE_COMPRESSION, /* zstd cannot decode it */
	DAMAGE_RATIO,	    /* LIMIT_COMPRESSION_RATIO */
};

struct stream {
	/* Set these four, and zero the rest. */
	const struct recording_info *info;
	const struct medium *medium;
	struct section unread; /* what has not been cut yet */
	size_t *buffered;      /* see block.h */

	struct uncut stored;
	uint64_t trailing;	 /* bytes of data that follow the last record, outside its size */
	struct block *announcer; /* holds that record while the data is read */
	struct cut_record put_back;

	struct uncut inflated;
	ZSTD_DCtx *zstd;
	ZSTD_inBuffer deflated;
	bool is_inflating;
	uint64_t deflated_total, inflated_total;

	uint64_t offset; /* of the last stored record, or of the damage */
	bool has_ended;
	enum damage damage; /* why it ended early */
};

MUST_CHECK struct error *stream_next(struct stream *stream, struct cut_record *record);

/*
 * For a user that can walk samples quicker than they are cut: the bytes at hand that follow the
 * record that was cut last, and the skipping of some whole samples among them.
 */
struct bytes stream_peek(const struct stream *stream, const struct cut_record *last);
void stream_skip(struct stream *stream, const struct cut_record *last, size_t size);

/* The record that was cut last will come once more. */
void stream_put_back(struct stream *stream, const struct cut_record *record);

/* Passes on the data that follows an AUXTRACE or TRACING_DATA record. It is skipped otherwise. */
MUST_CHECK struct error *stream_copy_trailing(struct stream *stream, struct sink *sink);

void stream_free(struct stream *stream);
