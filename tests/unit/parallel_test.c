/* What runs on a pool gives the same as one thread would, by qsort() and zlib. */
#include <zlib.h>

#include "base/gzip.h"
#include "base/parallel_sort.h"
#include "base/pieces.h"
#include "unit.h"

enum {
	ITEMS = 50000, /* enough to be dealt into buckets */
	WORDS = 3,
	JOBS = 5,
};

struct keyed {
	uint64_t key, position;
};

static int compare_keyed(const void *one, const void *other)
{
	const struct keyed *a = one, *b = other;

	return COMPARE(a->key, b->key) ?: COMPARE(a->position, b->position);
}

static void compare_with_qsort(struct pool *pool, size_t count, uint64_t mask)
{
	static struct keyed ours[ITEMS], expected[ITEMS];
	uint64_t seed = mask;

	for (size_t i = 0; i < count; i++)
		ours[i] = expected[i] = (struct keyed){ next_random(&seed) & mask, i };
	qsort(expected, count, sizeof(*expected), compare_keyed);
	assert_ok(parallel_sort_by_key(pool, ours, count, sizeof(*ours)));
	assert_int_equal(memcmp(ours, expected, count * sizeof(*ours)), 0);
}

static void sorting_by_key_is_stable(void **pool)
{
	static const uint64_t masks[] = { 0, 1, 0xff00, 1ULL << 63 | 7, UINT64_MAX };

	for (size_t i = 0; i < ARRAY_SIZE(masks); i++) {
		compare_with_qsort(*pool, i, masks[i]);
		compare_with_qsort(*pool, ITEMS - i, masks[i]);
	}
}

/* A string of words, which ends at its first 0. */
struct string {
	uint64_t words[WORDS + 1];
};

static void read_words(const struct word_reader *reader UNUSED, uint64_t position,
		       struct worded_item *items, size_t count)
{
	for (size_t i = 0; i < count; i++)
		items[i].word = ((const struct string *)items[i].item)->words[position];
}

static bool advance(const struct word_reader *reader UNUSED, uint64_t *position, uint64_t word)
{
	++*position;
	return word != 0;
}

static int compare_strings(const struct string *a, const struct string *b)
{
	size_t i = 0;

	while (a->words[i] && a->words[i] == b->words[i])
		i++;
	return COMPARE(a->words[i], b->words[i]);
}

static void sorting_by_words_marks_ties(void **pool)
{
	static const uint64_t kinds[WORDS] = { 3, 200, 50 };
	static const struct word_reader reader = { read_words, advance };
	static struct worded_item items[ITEMS];
	static struct string strings[ITEMS];
	uint64_t seed = 1;

	for (size_t i = 0; i < ITEMS; i++) {
		for (size_t word = 0; word < WORDS; word++)
			strings[i].words[word] = next_random(&seed) % kinds[word];
		items[i].item = &strings[i];
	}
	assert_ok(parallel_sort_by_words(*pool, &reader, items, ITEMS));
	assert_int_equal(items[0].word, 0);
	for (size_t i = 1; i < ITEMS; i++) {
		int order = compare_strings(items[i - 1].item, items[i].item);

		assert_true(order < 0 || (order == 0 && items[i - 1].item < items[i].item));
		assert_int_equal(items[i].word, order == 0);
	}
}

struct kept_text {
	struct sink sink;
	struct text text;
};

static struct error *keep(struct sink *sink, const void *data, size_t size)
{
	struct kept_text *kept = container_of(sink, struct kept_text, sink);

	text_put(&kept->text, data, size);
	return text_error(&kept->text);
}

/* Some items are far longer than a piece's buffer. */
static void put_item(struct text *text, size_t item)
{
	for (size_t i = 0; i < (item % 9973 ? 1 : 100000); i++)
		text_printf(text, "%zu\n", item + i);
}

static struct error *make_piece(void *context, struct piece *piece)
{
	const size_t *failing_item = context;

	for (size_t item = piece->first; item < piece->end; item++) {
		if (item == *failing_item)
			return error_new(ERROR_BAD_INPUT, "item %zu", item);
		put_item(&piece->text, item);
		TRY(piece_flush_if_full(piece));
	}
	return NULL;
}

static void pieces_come_in_order(void **pool)
{
	AUTO(text_free) struct text expected = { 0 };
	struct kept_text whole = { { keep } }, part = { { keep } };
	size_t failing_item = ITEMS;
	struct pieces pieces = { ITEMS, 777, make_piece, &failing_item };

	for (size_t item = 0; item < ITEMS; item++)
		put_item(&expected, item);
	assert_ok(pieces_write(*pool, pieces, &whole.sink));
	assert_string_equal(text_string(&whole.text), text_string(&expected));

	failing_item = 30000;
	assert_fails(pieces_write(*pool, pieces, &part.sink), "item 30000");
	assert_true(part.text.size < expected.size);
	assert_true(starts_with(expected.data, text_string(&part.text)));
	text_free(&whole.text);
	text_free(&part.text);
}

static struct text gzipped(struct pool *pool, const struct text *text, size_t step)
{
	struct kept_text kept = { { keep } };
	AUTO(gzip_sink_close) struct gzip_sink gzip = gzip_sink_on(&kept.sink);

	gzip.pool = pool;
	for (size_t at = 0; at < text->size; at += step)
		assert_ok(gzip.sink.write(&gzip.sink, text->data + at, MIN(step, text->size - at)));
	assert_ok(gzip_sink_finish(&gzip));
	return kept.text;
}

static void check_gzip(struct pool *pool, const struct text *text)
{
	AUTO(text_free) struct text alone = gzipped(NULL, text, 1000);
	AUTO(text_free) struct text together = gzipped(pool, text, MIB);
	AUTO_FREE uint8_t *inflated = malloc(text->size + 1);
	z_stream stream = { .next_in = (uint8_t *)together.data,
			    .avail_in = (unsigned)together.size,
			    .next_out = inflated,
			    .avail_out = (unsigned)text->size + 1 };

	assert_int_equal(together.size, alone.size);
	assert_memory_equal(together.data, alone.data, alone.size);
	assert_int_equal(inflateInit2(&stream, 16 + MAX_WBITS), Z_OK);
	assert_int_equal(inflate(&stream, Z_FINISH), Z_STREAM_END);
	assert_int_equal(stream.total_out, text->size);
	assert_memory_equal(inflated, text->data, text->size);
	inflateEnd(&stream);
}

static void gzip_is_one_stream(void **pool)
{
	AUTO(text_free) struct text text = { 0 };

	check_gzip(*pool, &text);
	for (size_t item = 0; item < ITEMS / 2; item++)
		put_item(&text, item);
	check_gzip(*pool, &text);
}

static int make_pool(void **state)
{
	struct pool *pool;

	assert_ok(pool_create(JOBS, &pool));
	*state = pool;
	return 0;
}

static int destroy_pool(void **pool)
{
	pool_destroy(*pool);
	return 0;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sorting_by_key_is_stable),
		cmocka_unit_test(sorting_by_words_marks_ties),
		cmocka_unit_test(pieces_come_in_order),
		cmocka_unit_test(gzip_is_one_stream),
	};

	return cmocka_run_group_tests(tests, make_pool, destroy_pool);
}
