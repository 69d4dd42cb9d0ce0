#include "output/export/protobuf.h"

enum {
	WIRE_VARINT = 0,
	WIRE_LENGTH_DELIMITED = 2,
	VARINT_MAX_SIZE = 10,
};

void protobuf_number(struct text *message, unsigned field, uint64_t value)
{
	if (value) {
		text_put_uleb128(message, field << 3 | WIRE_VARINT);
		text_put_uleb128(message, value);
	}
}

size_t protobuf_begin(struct text *message, unsigned field)
{
	text_put_uleb128(message, field << 3 | WIRE_LENGTH_DELIMITED);
	return message->size;
}

/* The length goes before the contents, which move up to make room for it. */
void protobuf_end(struct text *message, size_t begun)
{
	uint8_t prefix[VARINT_MAX_SIZE];
	size_t end = message->size, length = end - begun;

	text_put_uleb128(message, length);
	if (message->failed)
		return;

	size_t size = message->size - end;

	memcpy(prefix, message->data + end, size);
	memmove(message->data + begun + size, message->data + begun, length);
	memcpy(message->data + begun, prefix, size);
}
