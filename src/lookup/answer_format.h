/* How `resolve` shows an answer. */
#pragma once

#include "base/text.h"
#include "lookup/answer.h"

struct answer_style {
	bool json; /* one object, with no newline; else whole lines */
	bool no_demangle, parameters;
	bool no_inlines; /* only the innermost line, under the real function's name */
};

/* It may change `lines`. `scratch` is empty before and after, and only saves allocations. */
void answer_format(struct text *out, const struct answer_style *style, const struct answer *answer,
		   struct source_lines *lines, struct text *scratch);
