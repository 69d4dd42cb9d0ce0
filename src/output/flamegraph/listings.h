/* The annotated code that a page carries: that of its most prominent functions. */
#pragma once

#include "base/json.h"
#include "output/flamegraph/flamegraph.h"

/* Writes an array of them, and yields how many functions were left without one. */
MUST_CHECK struct error *put_listings(struct json *json, const struct flamegraph *graph,
				      size_t *left_out);
