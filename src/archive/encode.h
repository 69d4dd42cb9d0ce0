/* Writes answers as archives store them: LEB128 numbers, and strings by their place in a pool. */
#pragma once

#include "base/table.h"
#include "base/text.h"
#include "object/object.h"

/*
 * Holds each distinct string once, and is empty when zeroed. A failure to allocate shows in
 * text_error() of `pool`.
 */
struct string_pool {
	struct text pool;
	struct table offsets;
};

/* Returns the string's offset in the pool, or 0 for NULL. */
uint64_t string_pool_add(struct string_pool *strings, const char *string);
void string_pool_free(struct string_pool *strings);

struct encoder {
	struct text *out;
	struct string_pool *strings;
};

void encode_number(struct encoder to, uint64_t number);
void encode_bytes(struct encoder to, struct bytes bytes);
void encode_string(struct encoder to, const char *string);

void encode_identity(struct encoder to, const struct identity *identity);
void encode_verdict(struct encoder to, const struct source_verdict *source);

/* The encoders of answers write nothing for "not known". */
void encode_segment(struct encoder to, const struct segment *segment);
void encode_symbol(struct encoder to, const struct symbol *symbol);
void encode_lines(struct encoder to, const struct source_lines *lines);
void encode_source_stamp(struct encoder to, const struct source_line *line);
void encode_unwind_rule(struct encoder to, const struct unwind_rule *rule);
void encode_code(struct encoder to, const struct code_request *request,
		 const struct code_read *read);
