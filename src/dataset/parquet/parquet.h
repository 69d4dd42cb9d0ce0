/*
 * Writes a Parquet file as a stream: a flat table, and optionally a map of strings that is the same
 * in every row. Equal calls give equal bytes.
 *
 * Rows stay in memory until the caller ends their row group. It must do so before `held` nears
 * 2 GiB, which is the most that a page can take.
 */
#pragma once

#include "base/pool.h"
#include "dataset/parquet/chunk.h"

struct parquet_pair {
	struct slice key, value;
};

struct parquet_pairs {
	const struct parquet_pair *items;
	size_t count;
};

struct parquet_schema {
	const struct parquet_column *columns;
	size_t column_count;
	const char *map_name; /* of a last column, whose value in every row is `map`; or NULL */
	struct parquet_pairs map;
};

/* A number, or the bytes of a string. A zeroed value is NULL. */
struct parquet_value {
	const char *data;
	uint64_t number; /* or the size of `data` */
	bool is_present;
};

static inline struct parquet_value parquet_number_if(bool is_present, int64_t number)
{
	return (struct parquet_value){ NULL, (uint64_t)number, is_present };
}

static inline struct parquet_value parquet_number(int64_t number)
{
	return parquet_number_if(true, number);
}

static inline struct parquet_value parquet_bytes(const void *data, size_t size)
{
	return (struct parquet_value){ data, size, true };
}

/* `string` may be NULL. */
static inline struct parquet_value parquet_string(const char *string)
{
	return string ? parquet_bytes(string, strlen(string)) : (struct parquet_value){ 0 };
}

/* A zeroed writer is closed, and an open one must not move. */
struct parquet_writer {
	struct parquet_schema schema;
	struct sink *sink;
	VEC(struct parquet_chunk) chunks; /* those of the map come last */
	struct parquet_column map_columns[2];
	size_t rows; /* in the current row group */
	size_t held; /* roughly the memory that they take. It depends on their values alone */

	uint64_t offset, rows_written;
	size_t group_count;
	struct text groups; /* their descriptions, for the footer */
};

/* The sink, and what the schema points at, must outlive the writer. */
MUST_CHECK struct error *parquet_begin(struct parquet_writer *writer, struct parquet_schema schema,
				       struct sink *sink);
/* `row` has a value for each column. Strings are copied. */
MUST_CHECK struct error *parquet_add_row(struct parquet_writer *writer,
					 const struct parquet_value *row);
/* The columns are encoded side by side. */
MUST_CHECK struct error *parquet_end_row_group(struct parquet_writer *writer, struct pool *pool);
/* Writes the last rows and the footer. */
MUST_CHECK struct error *parquet_finish(struct parquet_writer *writer, struct pool *pool,
					struct parquet_pairs metadata);
void parquet_writer_free(struct parquet_writer *writer);
