/*
 * Reads the answers in an archive, which is untrusted. A value that is out of range sets the
 * cursor's `overrun`, and a harmless value is yielded in its place. Results point into the string
 * pool or the input, and so live as long as those.
 */
#pragma once

#include "base/cursor.h"
#include "object/object.h"

struct decoder {
	struct cursor cursor;
	struct bytes strings; /* the pool, which ends with a NUL */
};

uint64_t decode_number(struct decoder *from);
uint32_t decode_up_to(struct decoder *from, uint64_t highest);
struct bytes decode_bytes(struct decoder *from);
const char *decode_string(struct decoder *from);
/* Yields `otherwise` unless the string is safe to send to a terminal as it is. */
const char *decode_printable(struct decoder *from, const char *otherwise);

struct identity decode_identity(struct decoder *from);
struct source_verdict decode_verdict(struct decoder *from);
struct segment decode_segment(struct decoder *from);
struct symbol decode_symbol(struct decoder *from);
MUST_CHECK struct error *decode_lines(struct decoder *from, struct source_lines *lines);
void decode_source_stamp(struct decoder *from, struct source_line *line);

/* Allocates the rule in `arena`. Yields NULL if the bytes are no valid rule. */
MUST_CHECK struct error *decode_unwind_rule(struct decoder *from, struct arena *arena,
					    const struct unwind_rule **rule);

/* Meets a request that begins `skipped` bytes into the stored code. */
void decode_code(struct decoder *from, uint64_t skipped, const struct code_request *request,
		 struct code_read *read);
