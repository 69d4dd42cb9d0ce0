/* Writes the part of the protocol buffer encoding that pprof needs. */
#pragma once

#include "base/text.h"

/* Writes an integer or boolean field. Zero is the default, and so is left out. */
void protobuf_number(struct text *message, unsigned field, uint64_t value);

/*
 * Begins a length-delimited field: a string, a nested message or packed varints. Write its
 * contents, and then pass the returned position to protobuf_end().
 */
size_t protobuf_begin(struct text *message, unsigned field);
void protobuf_end(struct text *message, size_t begun);
