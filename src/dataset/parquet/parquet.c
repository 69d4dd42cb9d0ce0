/* The numbers of fields and enums are those of parquet.thrift, whose names the comments give. */
#include "dataset/parquet/parquet.h"

#include <assert.h>

#define PARQUET_MAGIC "PAR1"

enum parquet_repetition {
	PARQUET_REQUIRED = 0,
	PARQUET_OPTIONAL = 1,
	PARQUET_REPEATED = 2,
};

/* Every reader knows these. With a LogicalType, DuckDB would need an extension for time zones. */
enum parquet_converted_type {
	CONVERTED_UTF8 = 0,
	CONVERTED_MAP = 1,
	CONVERTED_TIMESTAMP_MICROS = 10,
};

enum map_side {
	SIDE_OF_KEYS,
	SIDE_OF_VALUES,
	MAP_SIDE_COUNT
};

enum {
	/* Its struct, its place in the list, and its slots in a table that is half empty. */
	WORD_OVERHEAD = 64
};

static struct error *write_out(struct parquet_writer *writer, struct text *text)
{
	writer->offset += text->size;
	return text_flush(text, writer->sink);
}

struct error *parquet_begin(struct parquet_writer *writer, struct parquet_schema schema,
			    struct sink *sink)
{
	*writer = (struct parquet_writer){ schema, sink, .offset = strlen(PARQUET_MAGIC) };
	TRY(vec_resize(&writer->chunks,
		       schema.column_count + (schema.map_name ? MAP_SIDE_COUNT : 0)));
	writer->map_columns[SIDE_OF_KEYS] =
		(struct parquet_column){ "key", PARQUET_STRING, .map = schema.map_name };
	writer->map_columns[SIDE_OF_VALUES] =
		(struct parquet_column){ "value", PARQUET_STRING, .map = schema.map_name };
	for (size_t i = 0; i < writer->chunks.count; i++)
		writer->chunks.items[i].column =
			i < schema.column_count ? &schema.columns[i]
						: &writer->map_columns[i - schema.column_count];
	return sink->write(sink, PARQUET_MAGIC, strlen(PARQUET_MAGIC));
}

void parquet_writer_free(struct parquet_writer *writer)
{
	vec_for_each(chunk, &writer->chunks)
		parquet_chunk_clear(chunk);
	vec_free(&writer->chunks);
	text_free(&writer->groups);
}

/* Rows */

static ALWAYS_INLINE struct error *
add_value(struct parquet_writer *writer, struct parquet_chunk *chunk, struct parquet_value value)
{
	struct slice text = { value.data, value.number };
	size_t known = chunk->words.count;

	assert(value.is_present || chunk->column->is_nullable || chunk->column->map);
	parquet_bitmap_add(&chunk->is_present, value.is_present);
	if (!value.is_present)
		return NULL;
	if (!value.data)
		return vec_push(&chunk->values, value.number);
	if (!chunk->last_word || !slices_equal(chunk->last_word->text, text))
		TRY(parquet_chunk_look_up(chunk, text));
	if (chunk->words.count > known)
		writer->held += WORD_OVERHEAD + text.size;
	return vec_push(&chunk->values, chunk->last_word->index);
}

struct error *parquet_add_row(struct parquet_writer *writer, const struct parquet_value *row)
{
	for (size_t i = 0; i < writer->schema.column_count; i++)
		TRY(add_value(writer, &writer->chunks.items[i], row[i]));
	writer->rows++;
	writer->held += writer->schema.column_count * sizeof(uint64_t);
	return NULL;
}

/* The map */

/* Gives each row the map's keys or values. An empty map is one entry that is not present. */
static struct error *fill_with_map(const struct parquet_writer *writer, enum map_side side,
				   struct parquet_chunk *chunk)
{
	struct parquet_pairs map = writer->schema.map;

	for (size_t i = 0; i < map.count; i++) {
		TRY(parquet_chunk_look_up(chunk, side == SIDE_OF_KEYS ? map.items[i].key
								      : map.items[i].value));
		TRY(vec_push(&chunk->values, chunk->last_word->index));
	}
	for (size_t i = map.count; i < writer->rows * map.count; i++)
		TRY(vec_push(&chunk->values, (uint64_t){ chunk->values.items[i - map.count] }));
	for (size_t row = 0; row < writer->rows; row++)
		for (size_t i = 0; i < MAX(map.count, 1); i++) {
			parquet_bitmap_add(&chunk->continues, i > 0);
			parquet_bitmap_add(&chunk->is_present, map.count > 0);
		}
	return NULL;
}

/* Row groups */

static struct error *encode_chunk(void *context, size_t index)
{
	struct parquet_writer *writer = context;
	struct parquet_chunk *chunk = &writer->chunks.items[index];

	if (chunk->column->map)
		TRY(fill_with_map(writer, (enum map_side)(index - writer->schema.column_count),
				  chunk));
	return parquet_chunk_encode(chunk);
}

struct error *parquet_end_row_group(struct parquet_writer *writer, struct pool *pool)
{
	struct thrift group = { &writer->groups };
	uint64_t size = 0;

	if (!writer->rows)
		return NULL;
	TRY(pool_for(pool, writer->chunks.count, encode_chunk, writer));
	thrift_begin(&group, THRIFT_UNNUMBERED); /* RowGroup */
	thrift_list(&group, 1, THRIFT_STRUCT, writer->chunks.count);
	vec_for_each(chunk, &writer->chunks) {
		parquet_chunk_describe(chunk, writer->offset, &group);
		size += chunk->uncompressed_size;
		TRY(write_out(writer, &chunk->pages));
		parquet_chunk_clear(chunk);
	}
	thrift_i64(&group, 2, (int64_t)size);
	thrift_i64(&group, 3, (int64_t)writer->rows);
	thrift_end(&group);

	writer->group_count++;
	writer->rows_written += writer->rows;
	writer->rows = writer->held = 0;
	return text_error(&writer->groups);
}

/* The footer */

static void put_column(struct thrift *footer, struct parquet_column column)
{
	thrift_begin(footer, THRIFT_UNNUMBERED); /* SchemaElement */
	thrift_i32(footer, 1, parquet_physical_type(column.type));
	thrift_i32(footer, 3, column.is_nullable ? PARQUET_OPTIONAL : PARQUET_REQUIRED);
	thrift_binary(footer, 4, slice_of(column.name));
	if (column.type == PARQUET_STRING)
		thrift_i32(footer, 6, CONVERTED_UTF8);
	if (column.type == PARQUET_TIMESTAMP)
		thrift_i32(footer, 6, CONVERTED_TIMESTAMP_MICROS);
	thrift_end(footer);
}

/* Its children are the elements that follow it. */
static void put_group(struct thrift *footer, const char *name, enum parquet_repetition repetition,
		      size_t children, bool is_map)
{
	thrift_begin(footer, THRIFT_UNNUMBERED); /* SchemaElement */
	thrift_i32(footer, 3, (int32_t)repetition);
	thrift_binary(footer, 4, slice_of(name));
	thrift_i32(footer, 5, (int32_t)children);
	if (is_map)
		thrift_i32(footer, 6, CONVERTED_MAP);
	thrift_end(footer);
}

static void put_schema(struct thrift *footer, const struct parquet_writer *writer)
{
	const struct parquet_schema *schema = &writer->schema;
	size_t count = schema->column_count, maps = schema->map_name != NULL;

	thrift_list(footer, 2, THRIFT_STRUCT, 1 + count + maps * (2 + MAP_SIDE_COUNT));
	put_group(footer, "schema", PARQUET_REQUIRED, count + maps, false);
	for (size_t i = 0; i < count; i++)
		put_column(footer, schema->columns[i]);
	if (!maps)
		return;
	put_group(footer, schema->map_name, PARQUET_REQUIRED, 1, true);
	put_group(footer, "key_value", PARQUET_REPEATED, MAP_SIDE_COUNT, false);
	put_column(footer, writer->map_columns[SIDE_OF_KEYS]);
	put_column(footer, writer->map_columns[SIDE_OF_VALUES]);
}

static void put_metadata(struct thrift *footer, struct parquet_pairs metadata)
{
	thrift_list(footer, 5, THRIFT_STRUCT, metadata.count);
	for (size_t i = 0; i < metadata.count; i++) {
		thrift_begin(footer, THRIFT_UNNUMBERED); /* KeyValue */
		thrift_binary(footer, 1, metadata.items[i].key);
		thrift_binary(footer, 2, metadata.items[i].value);
		thrift_end(footer);
	}
}

/* Readers trust the bounds of a chunk only if its column says that it has its type's order. */
static void put_column_orders(struct thrift *footer, size_t count)
{
	thrift_list(footer, 7, THRIFT_STRUCT, count);
	for (size_t i = 0; i < count; i++) {
		thrift_begin(footer, THRIFT_UNNUMBERED); /* ColumnOrder */
		thrift_begin(footer, 1);		 /* TypeDefinedOrder */
		thrift_end(footer);
		thrift_end(footer);
	}
}

struct error *parquet_finish(struct parquet_writer *writer, struct pool *pool,
			     struct parquet_pairs metadata)
{
	AUTO(text_free) struct text text = { 0 };
	struct thrift footer = { &text };

	TRY(parquet_end_row_group(writer, pool));
	thrift_begin(&footer, THRIFT_UNNUMBERED); /* FileMetaData */
	thrift_i32(&footer, 1, 1);		  /* version */
	put_schema(&footer, writer);
	thrift_i64(&footer, 3, (int64_t)writer->rows_written);
	thrift_list(&footer, 4, THRIFT_STRUCT, writer->group_count);
	text_put(&text, writer->groups.data, writer->groups.size);
	put_metadata(&footer, metadata);
	thrift_binary(&footer, 6, slice_of("perfsym version " PERFSYM_VERSION)); /* created_by */
	put_column_orders(&footer, writer->chunks.count);
	thrift_end(&footer);

	text_put_little_endian(&text, text.size, sizeof(uint32_t));
	text_puts(&text, PARQUET_MAGIC);
	return write_out(writer, &text);
}
