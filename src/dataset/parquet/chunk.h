/*
 * A chunk is one column's values in one row group. It gathers them in memory, and then becomes one
 * page of data, after a page with its dictionary if it has one.
 */
#pragma once

#include "base/arena.h"
#include "base/table.h"
#include "base/vec.h"
#include "dataset/parquet/encoding.h"
#include "dataset/parquet/thrift.h"

/* A type decides the encoding too. */
enum parquet_type {
	PARQUET_BOOLEAN,
	PARQUET_INT32,
	PARQUET_INT64,
	PARQUET_RISING_INT64, /* stored as differences */
	PARQUET_TIMESTAMP,    /* microseconds since 1970 in UTC, stored as differences */
	PARQUET_STRING,	      /* UTF-8, stored in a dictionary */
	PARQUET_BYTES,	      /* stored in a dictionary */
};

struct parquet_column {
	const char *name;
	enum parquet_type type;
	bool is_nullable;
	const char *map; /* the map whose key or value this is, or NULL */
};

struct dictionary_word {
	struct slice text;
	size_t index;
};

/* Set `column`, and zero the rest. */
struct parquet_chunk {
	const struct parquet_column *column;
	struct parquet_bitmap is_present; /* for each entry; its definition level */
	struct parquet_bitmap continues;  /* in a map, for each entry; its repetition level */
	VEC(uint64_t) values;		  /* of the entries that are present; or their indexes */

	VEC(const struct dictionary_word *) words;
	const struct dictionary_word *last_word;
	struct table words_by_hash;
	struct arena arena;

	/* Set by parquet_chunk_encode(). */
	struct text pages;
	size_t dictionary_size; /* of the first page, if that is a dictionary */
	uint64_t uncompressed_size;
};

/* Finds or adds a word of the dictionary, and makes it the `last_word`. */
MUST_CHECK struct error *parquet_chunk_look_up(struct parquet_chunk *chunk, struct slice text);

MUST_CHECK struct error *parquet_chunk_encode(struct parquet_chunk *chunk);
/* Describes an encoded chunk, whose pages will lie at `offset` in the file. */
void parquet_chunk_describe(const struct parquet_chunk *chunk, uint64_t offset,
			    struct thrift *footer);
/* Frees what the chunk holds, and leaves it empty. */
void parquet_chunk_clear(struct parquet_chunk *chunk);

/* The number by which the format knows how a type's values are stored. */
int32_t parquet_physical_type(enum parquet_type type);
