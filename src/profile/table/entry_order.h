/* The order of a table's entries: by each field in turn, metrics falling and keys rising. */
#pragma once

#include "profile/table/histogram.h"

/* Entries that tie keep their order. */
MUST_CHECK struct error *sort_entries(const struct histogram *histogram, size_t event_count,
				      const struct field_list *order, struct entry **entries,
				      size_t count);
