/* The listings of a flame graph page: the annotated code of its most prominent functions. */
#pragma once

#include "base/json.h"
#include "output/flamegraph/flamegraph.h"

struct page_listings;

/* Chooses the functions, and annotates them in parallel. */
MUST_CHECK struct error *listings_make(const struct flamegraph *graph,
				       struct page_listings **listings);
void listings_destroy(struct page_listings *listings);
DEFINE_AUTO(listings_destroy, struct page_listings)

/* Returns how many functions with code got no listing because of `max_listings`. */
size_t listings_left_out(const struct page_listings *listings);
/* Whether any listing holds a line of source text. */
bool listings_have_source(const struct page_listings *listings);
/* Writes what `json` holds so far to the sink, and then the JSON member "listings". */
MUST_CHECK struct error *listings_write(struct page_listings *listings, struct json *json,
					struct sink *sink);
