/* The numbers of fields and enums are those of parquet.thrift, whose names the comments give. */
#include "dataset/parquet/chunk.h"

#include <libdeflate.h>
#include <zstd.h>

enum parquet_storage {
	STORED_AS_BOOLEAN = 0,
	STORED_AS_INT32 = 1,
	STORED_AS_INT64 = 2,
	STORED_AS_BYTE_ARRAY = 6,
};

enum parquet_encoding {
	ENCODED_PLAIN = 0,
	ENCODED_RLE = 3,
	ENCODED_DELTAS = 5,
	ENCODED_INDEXES = 8,
};

enum parquet_page_type {
	PARQUET_DATA_PAGE = 0,
	PARQUET_DICTIONARY_PAGE = 2,
};

enum {
	PARQUET_ZSTD = 6,
	PAGE_COMPRESSION_LEVEL = 3,
	/* Every reader loads the footer, so a longer word is not put there as a bound. */
	LONGEST_BOUND = 256,
};

static const struct {
	enum parquet_storage storage;
	enum parquet_encoding encoding;
	size_t size; /* of a number's plain form */
} forms[] = {
	[PARQUET_BOOLEAN] = { STORED_AS_BOOLEAN, ENCODED_PLAIN, 1 },
	[PARQUET_INT32] = { STORED_AS_INT32, ENCODED_PLAIN, 4 },
	[PARQUET_INT64] = { STORED_AS_INT64, ENCODED_PLAIN, 8 },
	[PARQUET_RISING_INT64] = { STORED_AS_INT64, ENCODED_DELTAS, 8 },
	[PARQUET_TIMESTAMP] = { STORED_AS_INT64, ENCODED_DELTAS, 8 },
	[PARQUET_STRING] = { STORED_AS_BYTE_ARRAY, ENCODED_INDEXES },
	[PARQUET_BYTES] = { STORED_AS_BYTE_ARRAY, ENCODED_INDEXES },
};

int32_t parquet_physical_type(enum parquet_type type)
{
	return (int32_t)forms[type].storage;
}

struct error *parquet_chunk_look_up(struct parquet_chunk *chunk, struct slice text)
{
	uint64_t hash = hash_bytes(text.data, text.size);

	table_for_each_match(chunk->last_word, &chunk->words_by_hash, hash)
		if (slices_equal(chunk->last_word->text, text))
			return NULL;

	struct dictionary_word *word = TRY_ALLOC(arena_new(&chunk->arena, struct dictionary_word));

	text.data = TRY_ALLOC(arena_string(&chunk->arena, text.data, text.size));
	*word = (struct dictionary_word){ text, chunk->words.count };
	chunk->last_word = word;
	TRY(vec_push(&chunk->words, word));
	return table_add(&chunk->words_by_hash, hash, word);
}

void parquet_chunk_clear(struct parquet_chunk *chunk)
{
	text_free(&chunk->is_present.bytes);
	text_free(&chunk->continues.bytes);
	vec_free(&chunk->values);
	vec_free(&chunk->words);
	table_free(&chunk->words_by_hash);
	arena_free(&chunk->arena);
	text_free(&chunk->pages);
	*chunk = (struct parquet_chunk){ chunk->column };
}

/* Pages */

/* Only the plain encoding has a form for no values at all. */
static enum parquet_encoding encoding_of(const struct parquet_chunk *chunk)
{
	return chunk->values.count ? forms[chunk->column->type].encoding : ENCODED_PLAIN;
}

static void put_plain_values(const struct parquet_chunk *chunk, struct text *page)
{
	struct parquet_bitmap bits = { 0 };

	vec_for_each(value, &chunk->values)
		if (chunk->column->type == PARQUET_BOOLEAN)
			parquet_bitmap_add(&bits, *value);
		else
			text_put_little_endian(page, *value, forms[chunk->column->type].size);
	parquet_encode_bits(page, &bits);
	text_free(&bits.bytes);
}

static void put_data(const struct parquet_chunk *chunk, struct text *page)
{
	const uint64_t *values = chunk->values.items;

	if (chunk->column->map)
		parquet_encode_levels(page, &chunk->continues);
	if (chunk->column->map || chunk->column->is_nullable)
		parquet_encode_levels(page, &chunk->is_present);
	if (encoding_of(chunk) == ENCODED_INDEXES)
		parquet_encode_indexes(page, values, chunk->values.count, chunk->words.count - 1);
	else if (encoding_of(chunk) == ENCODED_DELTAS)
		parquet_encode_deltas(page, values, chunk->values.count);
	else
		put_plain_values(chunk, page);
}

static void put_dictionary(const struct parquet_chunk *chunk, struct text *page)
{
	vec_for_each(word, &chunk->words) {
		text_put_little_endian(page, (*word)->text.size, sizeof(uint32_t));
		text_put(page, (*word)->text.data, (*word)->text.size);
	}
}

static void put_page_header(const struct parquet_chunk *chunk, enum parquet_page_type type,
			    size_t size, struct bytes packed, struct text *pages)
{
	struct thrift header = { pages };

	thrift_begin(&header, THRIFT_UNNUMBERED); /* PageHeader */
	thrift_i32(&header, 1, (int32_t)type);
	thrift_i32(&header, 2, (int32_t)size);
	thrift_i32(&header, 3, (int32_t)packed.size);
	thrift_i32(&header, 4, (int32_t)libdeflate_crc32(0, packed.data, packed.size));
	if (type == PARQUET_DATA_PAGE) {
		thrift_begin(&header, 5); /* DataPageHeader */
		thrift_i32(&header, 1, (int32_t)chunk->is_present.count);
		thrift_i32(&header, 2, (int32_t)encoding_of(chunk));
		thrift_i32(&header, 3, ENCODED_RLE); /* definition_level_encoding */
		thrift_i32(&header, 4, ENCODED_RLE); /* repetition_level_encoding */
	} else {
		thrift_begin(&header, 7); /* DictionaryPageHeader */
		thrift_i32(&header, 1, (int32_t)chunk->words.count);
		thrift_i32(&header, 2, ENCODED_PLAIN);
	}
	thrift_end(&header);
	thrift_end(&header);
}

static struct error *put_page(struct parquet_chunk *chunk, enum parquet_page_type type)
{
	AUTO(text_free) struct text page = { 0 };
	struct text *pages = &chunk->pages;
	size_t start = pages->size;

	(type == PARQUET_DATA_PAGE ? put_data : put_dictionary)(chunk, &page);
	TRY(text_error(&page));

	size_t room = ZSTD_compressBound(page.size);
	AUTO_FREE uint8_t *packed = TRY_ALLOC(malloc(room));
	size_t size = ZSTD_compress(packed, room, page.data, page.size, PAGE_COMPRESSION_LEVEL);

	/* With that much room, nothing else can go wrong. */
	if (ZSTD_isError(size))
		return error_no_memory();
	put_page_header(chunk, type, page.size, (struct bytes){ packed, size }, pages);
	chunk->uncompressed_size += pages->size - start + page.size;
	text_put(pages, packed, size);
	return text_error(pages);
}

struct error *parquet_chunk_encode(struct parquet_chunk *chunk)
{
	if (chunk->words.count)
		TRY(put_page(chunk, PARQUET_DICTIONARY_PAGE));
	chunk->dictionary_size = chunk->pages.size;
	return put_page(chunk, PARQUET_DATA_PAGE);
}

/* Statistics, by which a reader skips row groups */

static bool precedes(struct slice a, struct slice b)
{
	return (memcmp(a.data, b.data, MIN(a.size, b.size)) ?: COMPARE(a.size, b.size)) < 0;
}

static void put_bounds(struct thrift *footer, struct slice least, struct slice most)
{
	if (MAX(least.size, most.size) > LONGEST_BOUND)
		return;
	thrift_binary(footer, 5, most);	 /* max_value */
	thrift_binary(footer, 6, least); /* min_value */
}

static void put_bounds_of_words(const struct parquet_chunk *chunk, struct thrift *footer)
{
	struct slice least = chunk->words.items[0]->text, most = least;

	vec_for_each(word, &chunk->words) {
		least = precedes((*word)->text, least) ? (*word)->text : least;
		most = precedes(most, (*word)->text) ? (*word)->text : most;
	}
	put_bounds(footer, least, most);
}

static void put_bounds_of_numbers(const struct parquet_chunk *chunk, struct thrift *footer)
{
	size_t size = forms[chunk->column->type].size;
	int64_t least = INT64_MAX, most = INT64_MIN;

	vec_for_each(value, &chunk->values) {
		least = MIN(least, (int64_t)*value);
		most = MAX(most, (int64_t)*value);
	}

	uint64_t low = htole64((uint64_t)least), high = htole64((uint64_t)most);

	put_bounds(footer, (struct slice){ (const char *)&low, size },
		   (struct slice){ (const char *)&high, size });
}

static void put_statistics(const struct parquet_chunk *chunk, struct thrift *footer)
{
	thrift_begin(footer, 12); /* Statistics */
	thrift_i64(footer, 3, (int64_t)(chunk->is_present.count - chunk->values.count)); /* nulls */
	if (chunk->words.count)
		put_bounds_of_words(chunk, footer);
	else if (chunk->values.count)
		put_bounds_of_numbers(chunk, footer);
	thrift_end(footer);
}

static void put_encodings(const struct parquet_chunk *chunk, struct thrift *footer)
{
	bool is_plain = encoding_of(chunk) == ENCODED_PLAIN;

	thrift_list(footer, 2, THRIFT_I32, is_plain ? 2 : 3);
	thrift_i32(footer, THRIFT_UNNUMBERED, ENCODED_PLAIN);
	thrift_i32(footer, THRIFT_UNNUMBERED, ENCODED_RLE);
	if (!is_plain)
		thrift_i32(footer, THRIFT_UNNUMBERED, (int32_t)encoding_of(chunk));
}

static void put_path(const struct parquet_column *column, struct thrift *footer)
{
	thrift_list(footer, 3, THRIFT_BINARY, column->map ? 3 : 1);
	if (column->map) {
		thrift_binary(footer, THRIFT_UNNUMBERED, slice_of(column->map));
		thrift_binary(footer, THRIFT_UNNUMBERED, slice_of("key_value"));
	}
	thrift_binary(footer, THRIFT_UNNUMBERED, slice_of(column->name));
}

void parquet_chunk_describe(const struct parquet_chunk *chunk, uint64_t offset,
			    struct thrift *footer)
{
	thrift_begin(footer, THRIFT_UNNUMBERED); /* ColumnChunk */
	thrift_i64(footer, 2, 0);		 /* file_offset, which is required but unused */
	thrift_begin(footer, 3);		 /* ColumnMetaData */
	thrift_i32(footer, 1, parquet_physical_type(chunk->column->type));
	put_encodings(chunk, footer);
	put_path(chunk->column, footer);
	thrift_i32(footer, 4, PARQUET_ZSTD);
	thrift_i64(footer, 5, (int64_t)chunk->is_present.count);
	thrift_i64(footer, 6, (int64_t)chunk->uncompressed_size);
	thrift_i64(footer, 7, (int64_t)chunk->pages.size);
	thrift_i64(footer, 9, (int64_t)(offset + chunk->dictionary_size));
	if (chunk->words.count)
		thrift_i64(footer, 11, (int64_t)offset); /* dictionary_page_offset */
	put_statistics(chunk, footer);
	thrift_end(footer);
	thrift_end(footer);
}
