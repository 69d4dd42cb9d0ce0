#include "output/export/protobuf.h"

enum {
	WIRE_VARINT = 0,
	WIRE_LENGTH_DELIMITED = 2,
	VARINT_MAX_SIZE = 10,
};

static size_t encode_varint(uint8_t *bytes, uint64_t value)
{
	size_t size = 0;

	for (; value >= 0x80; value >>= 7)
		bytes[size++] = (uint8_t)(value | 0x80);
	bytes[size++] = (uint8_t)value;
	return size;
}

void protobuf_varint(struct text *message, uint64_t value)
{
	if (text_reserve(message, VARINT_MAX_SIZE))
		message->size += encode_varint((uint8_t *)message->data + message->size, value);
}

void protobuf_number(struct text *message, unsigned field, uint64_t value)
{
	if (value) {
		protobuf_varint(message, field << 3 | WIRE_VARINT);
		protobuf_varint(message, value);
	}
}

size_t protobuf_begin(struct text *message, unsigned field)
{
	protobuf_varint(message, field << 3 | WIRE_LENGTH_DELIMITED);
	return message->size;
}

/* The length goes before the contents, which move up to make room for it. */
void protobuf_end(struct text *message, size_t begun)
{
	uint8_t prefix[VARINT_MAX_SIZE];
	size_t length = message->size - begun, size = encode_varint(prefix, length);

	if (text_reserve(message, size)) {
		memmove(message->data + begun + size, message->data + begun, length);
		memcpy(message->data + begun, prefix, size);
		message->size += size;
	}
}
