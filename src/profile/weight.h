/*
 * A weight says how much of a profile a row, an entry or a call chain stands for.
 *
 * Every weight has a count of samples and their period. A table's plan may ask for measures too:
 * further numbers that are taken from each sample, such as its memory latency, and added up. Their
 * sums are kept in arrays beside the weights, so a table without measures pays nothing for them.
 */
#pragma once

#include "base/macros.h"

struct weight {
	uint64_t samples, period;
};

static inline void weight_add(struct weight *sum, struct weight more)
{
	sum->samples += more.samples;
	sum->period += more.period;
}

static inline void measures_add(uint64_t *sums, const uint64_t *more, size_t count)
{
	for (size_t i = 0; i < count; i++)
		sums[i] += more[i];
}
