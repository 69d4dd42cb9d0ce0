/* Decodes DWARF's forms, its many ways to store a value, into a few classes of value. */
#pragma once

#include "base/cursor.h"

/* The DWARF version and field sizes of a unit or a line table. */
struct dwarf_encoding {
	uint8_t version, address_size, offset_size;
};

enum dwarf_value_class {
	VALUE_NONE, /* absent, or of no use to us */
	VALUE_CONSTANT,
	VALUE_ADDRESS,
	VALUE_ADDRESS_INDEX,
	VALUE_LIST_INDEX, /* of ranges or of locations */
	VALUE_BLOCK,
	VALUE_SIGNATURE, /* of a type's unit */
	VALUE_STRING,
	VALUE_STRING_INDEX,
	VALUE_STRING_OFFSET,
	VALUE_LINE_STRING_OFFSET,
	VALUE_SUPPLEMENT_STRING_OFFSET,
	VALUE_UNIT_REFERENCE,
	VALUE_FILE_REFERENCE,
	VALUE_SUPPLEMENT_REFERENCE,
};

struct dwarf_value {
	enum dwarf_value_class class;
	uint32_t block_size;
	union {
		uint64_t number;
		const char *string;   /* VALUE_STRING */
		const uint8_t *block; /* VALUE_BLOCK */
	};
};

/* Reads one value. An unknown form fails the cursor, since nothing after it can be found. */
struct dwarf_value form_read(struct cursor *cursor, struct dwarf_encoding encoding, uint64_t form);

/* form_size() returns one of these for a form without a fixed number of bytes. */
enum {
	SIZE_OF_ADDRESS = 32,
	SIZE_OF_OFFSET,
	SIZE_VARIES,
};

unsigned form_size(uint64_t form);

/* Reads an unsigned number of up to 8 bytes. */
uint64_t read_sized(struct cursor *cursor, unsigned size);

/* Splits off a unit that begins with its length. The length's form also sets `offset_size`. */
struct cursor read_unit_body(struct cursor *cursor, uint8_t *offset_size);
