/*
 * The source of a page's listing: the lines that its instructions come from, the lines at which
 * those were inlined, and a few lines around each.
 */
#pragma once

#include "base/json.h"
#include "profile/code/annotation.h"

/* Set the first two members, and zero the rest. */
struct excerpt {
	struct annotator *annotator;
	const struct annotation *annotation;
	VEC(struct excerpt_file *) files;
	VEC(struct excerpt_position *) positions;
	struct table file_table, position_table;
	struct arena arena;
};

/* Adds an instruction's lines. Yields the number of its innermost position, or -1 if it has none.
 */
MUST_CHECK struct error *excerpt_add(struct excerpt *excerpt,
				     const struct annotated_instruction *row, int64_t *position);
/* Adds the members "positions" and "files". Sets `has_text` if it writes a line of source. */
MUST_CHECK struct error *excerpt_write(struct excerpt *excerpt, struct json *json, bool *has_text);
void excerpt_free(struct excerpt *excerpt);
