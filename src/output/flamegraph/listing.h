/* One function's annotated code, as a page holds it. page/data.js describes that. */
#pragma once

#include "base/json.h"
#include "profile/code/annotation.h"
#include "profile/stack_tree.h"

/* Writes a label's code, or why it cannot be shown. The annotator must be the recording's. */
MUST_CHECK struct error *put_listing(struct json *json, const struct stack_tree *tree,
				     const struct label *label, size_t recording,
				     struct annotator *annotator, bool *has_source);
