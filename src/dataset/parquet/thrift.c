#include "dataset/parquet/thrift.h"

#include <assert.h>

/* A step between field numbers, or the length of a list, shares a byte with a type. */
#define NIBBLE_MAX 15

void text_put_zigzag(struct text *text, int64_t value)
{
	text_put_uleb128(text, (uint64_t)value << 1 ^ (value < 0 ? UINT64_MAX : 0));
}

static void put_nibbles(struct thrift *thrift, size_t high, enum thrift_type type)
{
	text_put_char(thrift->text, (char)(high << 4 | type));
}

static void put_field(struct thrift *thrift, unsigned field, enum thrift_type type)
{
	unsigned *last = &thrift->last_field[thrift->depth];

	if (field == THRIFT_UNNUMBERED)
		return;
	assert(field > *last && field - *last <= NIBBLE_MAX);
	put_nibbles(thrift, field - *last, type);
	*last = field;
}

void thrift_i32(struct thrift *thrift, unsigned field, int32_t value)
{
	put_field(thrift, field, THRIFT_I32);
	text_put_zigzag(thrift->text, value);
}

void thrift_i64(struct thrift *thrift, unsigned field, int64_t value)
{
	put_field(thrift, field, THRIFT_I64);
	text_put_zigzag(thrift->text, value);
}

void thrift_binary(struct thrift *thrift, unsigned field, struct slice value)
{
	put_field(thrift, field, THRIFT_BINARY);
	text_put_uleb128(thrift->text, value.size);
	text_put(thrift->text, value.data, value.size);
}

void thrift_list(struct thrift *thrift, unsigned field, enum thrift_type type, size_t count)
{
	put_field(thrift, field, THRIFT_LIST);
	put_nibbles(thrift, MIN(count, NIBBLE_MAX), type);
	if (count >= NIBBLE_MAX)
		text_put_uleb128(thrift->text, count);
}

void thrift_begin(struct thrift *thrift, unsigned field)
{
	put_field(thrift, field, THRIFT_STRUCT);
	assert(thrift->depth + 1 < ARRAY_SIZE(thrift->last_field));
	thrift->last_field[++thrift->depth] = 0;
}

void thrift_end(struct thrift *thrift)
{
	text_put_char(thrift->text, 0);
	thrift->depth--;
}
