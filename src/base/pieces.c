#include "base/pieces.h"

#include "base/lock.h"
#include "base/vec.h"

enum {
	PIECES_PER_JOB = 4 /* that may be begun and not yet written */
};

#define FLUSH_SIZE (128 * KIB)
#define MOST_HELD MIB /* of a piece whose turn has not come */

struct held_piece {
	struct text text; /* once written, the buffer serves a later piece */
	bool is_finished;
};

struct piece_writer {
	struct pieces pieces;
	struct sink *sink;
	struct text short_ones; /* pieces that are too short for a write of their own */

	/* Only the thread that has the piece `turn` may use the members above. */
	pthread_mutex_t lock;
	pthread_cond_t moved_on;
	atomic_size_t turn;
	size_t first_failed;
	VEC(struct held_piece) held; /* a ring, by the pieces' numbers */
};

static void writer_free(struct piece_writer *writer)
{
	vec_for_each(piece, &writer->held)
		text_free(&piece->text);
	vec_free(&writer->held);
	text_free(&writer->short_ones);
}

static struct held_piece *place_of(const struct piece_writer *writer, size_t number)
{
	return &writer->held.items[number % writer->held.count];
}

/* Waits until at most `ahead` of the pieces before `number` are unwritten. */
static struct error *wait_for(struct piece_writer *writer, size_t number, size_t ahead)
{
	LOCK(&writer->lock);
	while (number - writer->turn > ahead && number < writer->first_failed)
		pthread_cond_wait(&writer->moved_on, &writer->lock);
	return number < writer->first_failed ? NULL
					     : error_new(ERROR_STOPPED, "an earlier piece failed");
}

static struct error *write_text(struct piece_writer *writer, struct text *text)
{
	if (text->size >= FLUSH_SIZE / 2) {
		TRY(text_flush(&writer->short_ones, writer->sink));
		return text_flush(text, writer->sink);
	}
	text_put(&writer->short_ones, text->data, text->size);
	text->size = 0;
	return text_flush_if_full(&writer->short_ones, writer->sink);
}

struct error *piece_flush_if_full(struct piece *piece)
{
	struct piece_writer *writer = piece->writer;

	if (likely(piece->text.size < FLUSH_SIZE))
		return text_error(&piece->text);

	size_t number = piece->first / writer->pieces.length;

	TRY(text_error(&piece->text));
	if (number != writer->turn && piece->text.size < MOST_HELD)
		return NULL;
	TRY(wait_for(writer, number, 0));
	return write_text(writer, &piece->text);
}

/* These two return whether the caller is now to write the piece `turn`. */
static bool finish(struct piece_writer *writer, size_t number)
{
	LOCK(&writer->lock);
	place_of(writer, number)->is_finished = true;
	return number == writer->turn;
}

static bool move_on(struct piece_writer *writer)
{
	LOCK(&writer->lock);
	place_of(writer, writer->turn++)->is_finished = false;
	pthread_cond_broadcast(&writer->moved_on);
	return place_of(writer, writer->turn)->is_finished;
}

static struct error *make_piece(struct piece_writer *writer, size_t number)
{
	const struct pieces *pieces = &writer->pieces;
	size_t first = number * pieces->length;

	TRY(wait_for(writer, number, writer->held.count - 1));

	/* The text is a copy, so that threads do not write to one cache line. */
	struct piece piece = { first, MIN(first + pieces->length, pieces->count),
			       place_of(writer, number)->text, writer };
	struct error *error = pieces->make(pieces->context, &piece);

	place_of(writer, number)->text = piece.text;
	TRY(error ?: text_error(&piece.text));
	for (bool has_turn = finish(writer, number); has_turn; has_turn = move_on(writer))
		TRY(write_text(writer, &place_of(writer, writer->turn)->text));
	return NULL;
}

static struct error *make_or_give_up(void *context, size_t number)
{
	struct piece_writer *writer = context;
	struct error *error = make_piece(writer, number);

	if (error) {
		LOCK(&writer->lock);
		writer->first_failed = MIN(writer->first_failed, number);
		pthread_cond_broadcast(&writer->moved_on);
	}
	return error;
}

/* pool_for() begins the pieces in order, so the one that others wait for is always being made. */
struct error *pieces_write(struct pool *pool, struct pieces pieces, struct sink *sink)
{
	AUTO(writer_free) struct piece_writer writer = { pieces, sink, .first_failed = SIZE_MAX };

	TRY(vec_resize(&writer.held, pool_jobs(pool) == 1 ? 1 : PIECES_PER_JOB * pool_jobs(pool)));
	TRY(pool_for(pool, (pieces.count + pieces.length - 1) / pieces.length, make_or_give_up,
		     &writer));
	return text_flush(&writer.short_ones, sink);
}
