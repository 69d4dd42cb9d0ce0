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
	bool is_plain;	    /* the next record is simply the one at stored.next */
	enum damage damage; /* why it ended early */
};

static inline void stream_consume_stored(struct stream *stream, size_t size)
{
	stream->stored.next += size;
	stream->stored.left -= size;
	stream->unread.offset += size;
	stream->unread.size -= size;
}

MUST_CHECK struct error *stream_next_of_any_kind(struct stream *stream, struct cut_record *record);

/* The usual case is spelled out for speed: a whole sample is at hand. */
MUST_CHECK static inline struct error *stream_next(struct stream *stream, struct cut_record *record)
{
	const struct uncut *stored = &stream->stored;

	if (unlikely(!stream->is_plain || stored->left < RECORD_HEADER_SIZE))
		return stream_next_of_any_kind(stream, record);

	struct record next = record_at(stored->next);

	if (unlikely(next.type != RECORD_SAMPLE || next.size < RECORD_HEADER_SIZE ||
		     next.size > stored->left))
		return stream_next_of_any_kind(stream, record);
	*record = (struct cut_record){ next.data, stored->block, stream->unread.offset };
	stream_consume_stored(stream, next.size);
	return NULL;
}

/* The record that was cut last will come once more. */
void stream_put_back(struct stream *stream, const struct cut_record *record);

/* Passes on the data that follows an AUXTRACE or TRACING_DATA record. It is skipped otherwise. */
MUST_CHECK struct error *stream_copy_trailing(struct stream *stream, struct sink *sink);

void stream_free(struct stream *stream);
