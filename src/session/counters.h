/*
 * A sample may carry the running totals of its group's counters. It then counts once for each
 * counter that rose since the last such sample. Zeroed, no counter has been seen.
 */
#pragma once

#include "base/arena.h"
#include "base/table.h"
#include "machine/lifetime.h"
#include "recording/sample.h"

struct counters {
	struct table totals;
	struct arena arena;
};

/* Samples must come in time order. */
MUST_CHECK struct error *counters_advance(struct counters *counters, const struct event *event,
					  const struct lifetime *thread,
					  struct sample_counter reading, uint64_t *increase);
void counters_free(struct counters *counters);
