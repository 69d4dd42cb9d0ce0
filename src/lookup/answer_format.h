/* How `resolve` shows an answer. */
#pragma once

#include "base/text.h"
#include "lookup/answer.h"

struct answer_style {
	bool json; /* one JSON object without a newline, in place of lines of text */
	bool no_demangle, parameters;
	bool no_inlines; /* only the innermost line, under the real function's name */
};

/*
 * Appends the answer to `out`, and may change `lines`. `scratch` is empty before and after, and
 * only saves allocations.
 */
void answer_format(struct text *out, const struct answer_style *style,
		   const struct lookup_answer *answer, struct source_lines *lines,
		   struct text *scratch);
