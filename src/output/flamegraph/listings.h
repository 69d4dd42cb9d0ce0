/* Annotates the parts that a page lists, in parallel. */
#pragma once

#include "output/flamegraph/parts.h"

/* It may read a recording again, which only the thread that opened the recordings may do. */
MUST_CHECK struct error *listings_make(struct page_parts *parts, struct flamegraph *graph);
