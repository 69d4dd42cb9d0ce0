/*
 * Writes Thrift's compact protocol, which Parquet uses for its page headers and its footer.
 *
 * `field` is the member's number in its struct, and must rise within one struct. It is
 * THRIFT_UNNUMBERED for an item of a list, and for the outermost struct.
 */
#pragma once

#include "base/scan.h"
#include "base/text.h"

enum thrift_type {
	THRIFT_I32 = 5, /* enums too */
	THRIFT_I64 = 6,
	THRIFT_BINARY = 8,
	THRIFT_LIST = 9,
	THRIFT_STRUCT = 12,
};

#define THRIFT_UNNUMBERED 0

/* Set `text`, and zero the rest. */
struct thrift {
	struct text *text;
	unsigned depth;
	unsigned last_field[8]; /* of each struct that is open */
};

void thrift_i32(struct thrift *thrift, unsigned field, int32_t value);
void thrift_i64(struct thrift *thrift, unsigned field, int64_t value);
void thrift_binary(struct thrift *thrift, unsigned field, struct slice value);
/* Begins a list. It ends by itself after `count` items. */
void thrift_list(struct thrift *thrift, unsigned field, enum thrift_type type, size_t count);
void thrift_begin(struct thrift *thrift, unsigned field);
void thrift_end(struct thrift *thrift);

/* Appends a varint in which numbers near zero are short, whatever their sign. */
void text_put_zigzag(struct text *text, int64_t value);
