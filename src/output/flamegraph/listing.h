/* Writes one function's annotated code as JSON for the HTML page. page/data.js has the format. */
#pragma once

#include "base/json.h"
#include "profile/code/annotation.h"
#include "profile/stack_tree.h"

/*
 * Writes the code of a label's function, or why it cannot be shown. `annotator` must belong to that
 * recording. `has_source` is set if source text was written, and is never cleared.
 */
MUST_CHECK struct error *put_listing(struct json *json, const struct stack_tree *tree,
				     const struct stack_label *label, size_t recording,
				     struct annotator *annotator, bool *has_source);
