/* One function's annotated code, as a page holds it. page/data.js describes that. */
#pragma once

#include "base/json.h"
#include "output/flamegraph/flamegraph.h"
#include "profile/code/annotation.h"

/* If the code cannot be shown, it writes why. The annotator is that of the recording. */
MUST_CHECK struct error *put_listing(struct json *json, const struct flamegraph *graph,
				     const struct label *label, size_t recording,
				     struct annotator *annotator, bool *has_source);
