#include "profile/tally.h"

/* All from the event on says which row it is, and a row has no padding. */
enum {
	FIRST_KEY_WORD = offsetof(struct profile_row, event) / sizeof(uint64_t),
	ROW_WORDS = sizeof(struct profile_row) / sizeof(uint64_t),
};

static ALWAYS_INLINE uint64_t hash_row(const struct profile_row *row)
{
	uint64_t hash = 0;

	for (size_t i = FIRST_KEY_WORD; i < ROW_WORDS; i++)
		hash = hash_add_quickly(hash, load_u64(row, i));
	for (size_t i = 0; i < row->depth; i++)
		hash = hash_add_quickly(hash, (uintptr_t)row->stack[i]);
	return hash;
}

static ALWAYS_INLINE bool same_row(const struct profile_row *a, const struct profile_row *b)
{
	uint64_t difference = 0;

	for (size_t i = FIRST_KEY_WORD; i < ROW_WORDS; i++)
		difference |= load_u64(a, i) ^ load_u64(b, i);
	if (unlikely(difference))
		return false;
	for (size_t i = 0; i < a->depth; i++)
		difference |= (uintptr_t)a->stack[i] ^ (uintptr_t)b->stack[i];
	return !difference;
}

static ALWAYS_INLINE void add_to_row(struct profile_row *row, const struct profile_row *more)
{
	weight_add(&row->weight, more->weight);
	row->first_sequence = MIN(row->first_sequence, more->first_sequence);
}

static struct error *count_row(struct tally *tally, struct table_slot more, bool is_draft)
{
	struct profile_row *row;

	table_for_each_match(row, &tally->rows, more.key) {
		if (same_row(row, more.item)) {
			add_to_row(row, more.item);
			return NULL;
		}
	}
	row = more.item;
	if (is_draft)
		row = TRY_ALLOC(arena_copy(&tally->arena, row, profile_row_size(row->depth)));
	return table_add(&tally->rows, more.key, row);
}

static ALWAYS_INLINE void prefetch_row(const struct profile_row *row)
{
	prefetch(row);
	prefetch((const char *)row + CACHE_LINE);
	prefetch((const char *)row + 2 * CACHE_LINE - 1);
}

/* Rows under their hashes, whose slots are being fetched. */
static ALWAYS_INLINE struct error *count_window(struct tally *tally, const struct table_slot *rows,
						size_t count, bool are_drafts)
{
	struct profile_row *equals[TALLY_WINDOW];

	for (size_t i = 0; i < count; i++) {
		equals[i] = table_get(&tally->rows, rows[i].key);
		prefetch_row(equals[i] ?: rows[i].item);
		if (!are_drafts)
			prefetch_row(rows[i].item);
	}
	for (size_t i = 0; i < count; i++) {
		if (likely(equals[i] && same_row(equals[i], rows[i].item)))
			add_to_row(equals[i], rows[i].item);
		else
			TRY(count_row(tally, rows[i], are_drafts));
	}
	return NULL;
}

struct error *tally_settle(struct tally *tally)
{
	size_t count = tally->draft_count;

	tally->drafts.size = tally->draft_count = 0;
	return count_window(tally, tally->window, count, true);
}

struct error *tally_make_room(struct tally *tally, size_t depth)
{
	TRY(tally_settle(tally));
	return text_reserve(&tally->drafts, TALLY_WINDOW * profile_row_size(MIN(depth, 16)) +
						    profile_row_size(depth))
		       ? NULL
		       : error_no_memory();
}

void tally_accept_draft(struct tally *tally)
{
	struct profile_row *draft = (void *)(tally->drafts.data + tally->drafts.size);
	uint64_t hash = hash_row(draft);

	table_prefetch(&tally->rows, hash);
	tally->window[tally->draft_count++] = (struct table_slot){ hash, draft };
	tally->drafts.size += profile_row_size(draft->depth);
}

struct error *tally_merge(struct tally *tally, const struct tally *other)
{
	size_t count = 0;

	TRY(table_reserve(&tally->rows, other->rows.count));
	for (size_t slot = 0; slot < other->rows.capacity; slot++) {
		tally->window[count] = other->rows.slots[slot];
		table_prefetch(&tally->rows, tally->window[count].key);
		count += tally->window[count].item != NULL;
		if (count == TALLY_WINDOW) {
			TRY(count_window(tally, tally->window, count, false));
			count = 0;
		}
	}
	return count_window(tally, tally->window, count, false);
}

void tally_free(struct tally *tally)
{
	table_free(&tally->rows);
	arena_free(&tally->arena);
	text_free(&tally->drafts);
}
