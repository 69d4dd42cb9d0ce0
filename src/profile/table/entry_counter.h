/*
 * Counts rows into a histogram's entries. Each counter takes a share of the rows, on one thread,
 * and the counters are then merged in the order of their shares. That gives the entries which one
 * counter would have made of all rows, in the same order.
 */
#pragma once

#include "profile/table/histogram.h"

/* Fills the histogram's tables, which have their events but no totals or entries yet. */
MUST_CHECK struct error *count_entries(struct histogram *histogram);
