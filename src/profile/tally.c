#include "profile/tally.h"

/* Rows, each under its hash. */
struct window {
	struct table_slot rows[TALLY_WINDOW];
	size_t count;
};

static size_t row_size(size_t depth)
{
	return sizeof(struct profile_row) + depth * sizeof(const struct frame *);
}

/* All from the event on says which row it is, and a row has no padding. */
static struct bytes row_identity(const struct profile_row *row)
{
	size_t start = offsetof(struct profile_row, event);

	return (struct bytes){ (const uint8_t *)row + start, row_size(row->depth) - start };
}

static struct error *count_row(struct tally *tally, const struct profile_row *more, uint64_t hash,
			       bool is_draft)
{
	struct bytes identity = row_identity(more);
	struct profile_row *row;

	table_for_each_match(row, &tally->rows, hash) {
		if (row->depth == more->depth &&
		    memcmp(row_identity(row).data, identity.data, identity.size) == 0) {
			weight_add(&row->weight, more->weight);
			row->first_sequence = MIN(row->first_sequence, more->first_sequence);
			return NULL;
		}
	}
	if (is_draft)
		more = TRY_ALLOC(arena_copy(&tally->arena, more, row_size(more->depth)));
	return table_add(&tally->rows, hash, more);
}

static void window_add(struct window *window, const struct tally *tally, struct table_slot row)
{
	table_prefetch(&tally->rows, row.key);
	window->rows[window->count++] = row;
}

static void prefetch_row(const char *row)
{
	if (row) {
		prefetch(row);
		prefetch(row + CACHE_LINE);
		prefetch(row + sizeof(struct profile_row) + CACHE_LINE / 2);
	}
}

static struct error *count_window(struct tally *tally, struct window *window, bool are_drafts)
{
	size_t count = window->count;

	window->count = 0;
	for (size_t i = 0; i < count; i++) {
		const char *equal = table_get(&tally->rows, window->rows[i].key);

		prefetch_row(equal);
		if (equal && !are_drafts)
			prefetch_row(window->rows[i].item);
	}
	for (size_t i = 0; i < count; i++) {
		struct table_slot row = window->rows[i];

		/* A row that has no equal is not even read. */
		TRY(are_drafts || table_get(&tally->rows, row.key)
			    ? count_row(tally, row.item, row.key, are_drafts)
			    : table_add(&tally->rows, row.key, row.item));
	}
	return NULL;
}

struct error *tally_settle(struct tally *tally)
{
	struct window window;

	window.count = 0;
	for (size_t offset = 0; window.count < tally->draft_count;) {
		struct profile_row *draft = (void *)(tally->drafts.data + offset);
		struct bytes identity = row_identity(draft);

		window_add(&window, tally,
			   (struct table_slot){ hash_bytes(identity.data, identity.size), draft });
		offset += row_size(draft->depth);
	}
	tally->drafts.size = tally->draft_count = 0;
	return count_window(tally, &window, true);
}

struct error *tally_draft(struct tally *tally, size_t depth, struct profile_row **row)
{
	if (tally->draft_count == TALLY_WINDOW)
		TRY(tally_settle(tally));
	if (!text_reserve(&tally->drafts, row_size(depth)))
		return error_no_memory();
	*row = (void *)(tally->drafts.data + tally->drafts.size);
	tally->drafts.size += row_size(depth);
	tally->draft_count++;
	return NULL;
}

struct error *tally_merge(struct tally *tally, const struct tally *other)
{
	struct window window = { .count = 0 };

	TRY(table_reserve(&tally->rows, other->rows.count));
	for (size_t slot = 0; slot < other->rows.capacity; slot++) {
		if (other->rows.slots[slot].item)
			window_add(&window, tally, other->rows.slots[slot]);
		if (window.count == TALLY_WINDOW)
			TRY(count_window(tally, &window, false));
	}
	return count_window(tally, &window, false);
}

void tally_free(struct tally *tally)
{
	table_free(&tally->rows);
	arena_free(&tally->arena);
	text_free(&tally->drafts);
}
