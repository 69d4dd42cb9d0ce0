/*
 * Compares the JIT memory of a running worker with its parent's. A perf map does not say which of
 * its entries preceded a fork, but code that differs between the two processes was not inherited.
 */
#pragma once

#include "base/address.h"
#include "recording/jit_record.h"

struct divergence_search {
	struct text *out;
	int32_t child, parent;
	uint64_t time;	     /* now, by the recording's clock */
	uint64_t bytes_left; /* how much memory may still be compared */
};

/* Appends JIT_DIVERGED records for a private map. Memory that may not be read gives none. */
MUST_CHECK struct error *divergence_put(struct divergence_search *search, struct mapping mapping);
