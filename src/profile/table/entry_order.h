/* The order of a table's entries: by each key in turn, metrics falling and others rising. */
#pragma once

#include "profile/table/histogram.h"

/* Sorts entries of `table` in place. Entries that tie keep their order. */
MUST_CHECK struct error *sort_entries(const struct histogram *histogram,
				      const struct event_table *table, const struct key_list *order,
				      struct histogram_entry **entries, size_t count);
