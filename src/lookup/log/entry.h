/* What `decode` has found for one entry of a log, and how it shows that. */
#pragma once

#include "base/json.h"
#include "lookup/log/code.h"
#include "lookup/log/sites.h"

/* It has either a match or a problem. */
struct decoded_frame {
	const struct log_frame *frame;
	const struct site_match *match;
	const char *problem;
};

struct decoded_entry {
	const struct log_entry *entry;
	VEC(struct decoded_frame) frames;

	bool has_code;
	struct decoded_code code;
	const char *compared_with; /* a printable path, or NULL */
	bool code_differs;
};

struct entry_style {
	bool no_demangle, parameters;
	bool is_for_terminal; /* the log's own control characters must not reach it */
};

/* `last_problem` is the one shown last, which is not spelled out again. It starts as NULL. */
void entry_put_text(struct text *out, const struct entry_style *style,
		    const struct decoded_entry *decoded, const char **last_problem);
/* Appends one object, without a newline. */
void entry_put_json(struct text *out, const struct entry_style *style,
		    const struct decoded_entry *decoded);

void entry_put_name(struct text *out, const struct entry_style *style, const char *name);
