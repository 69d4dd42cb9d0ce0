/* Writes the little of the protocol buffer encoding that pprof needs. */
#pragma once

#include "base/text.h"

/* Any integer or boolean field. Zero, the default, is left out. */
void protobuf_number(struct text *message, unsigned field, uint64_t value);

/* What is written between these two is a string, a nested message or a packed run of varints. */
size_t protobuf_begin(struct text *message, unsigned field);
void protobuf_end(struct text *message, size_t begun);
