/* The order of a table's entries: by each field in turn, metrics falling and keys rising. */
#pragma once

#include "profile/histogram.h"

void sort_entries(const struct histogram *histogram, struct event_table *table);
