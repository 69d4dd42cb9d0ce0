/*
 * Writes a long text whose pieces are made side by side. The sink gets them in order, from one
 * thread at a time, though not always the caller's. A piece streams to the sink once those before
 * it are written, and until then may wait, so memory does not grow with the text.
 */
#pragma once

#include "base/pool.h"
#include "base/text.h"

/* The text of the items from `first` up to `end`. */
struct piece {
	size_t first, end;
	struct text text;
	struct piece_writer *writer;
};

struct pieces {
	size_t count;  /* of items */
	size_t length; /* of a piece, in items */
	struct error *(*make)(void *context, struct piece *piece);
	void *context;
};

/* After a failure, the sink has a prefix of the whole text. `pool` may be NULL. */
MUST_CHECK struct error *pieces_write(struct pool *pool, struct pieces pieces, struct sink *sink);

/* Works like text_flush_if_full(). Call it in the loop of a piece that can be long. */
MUST_CHECK struct error *piece_flush_if_full(struct piece *piece);
