/* The lengths of spans as text: one with its unit, or many as a histogram. */
#pragma once

#include "base/clock.h"
#include "base/text.h"
#include "profile/distribution.h"

/* Appends nanoseconds as `perf lock` does, right-aligned: "476.92 ms", "12 ns" or "1.50 s ". */
void put_length(struct text *out, uint64_t nanoseconds, int width);

/* Appends a line with a bar for each power of two. `are_times` gives the bounds their units. */
void put_length_histogram(struct text *out, const struct distribution *lengths, bool are_times);

/* What a table in perf's layout shows besides. */
struct latency_extras {
	bool percentiles; /* the median and the 99th, as further columns */
	bool histogram;	  /* under each row */
};
