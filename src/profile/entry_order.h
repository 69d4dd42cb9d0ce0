/* The order of a table's entries: by each field in turn, metrics falling and keys rising. */
#pragma once

#include "profile/histogram.h"

int compare_keys(const struct key_value *a, const struct key_value *b);

/* Sorts items that each begin with a pointer to an entry. */
void sort_entries(const struct histogram *histogram, size_t event_count, void *items, size_t count,
		  size_t item_size);
