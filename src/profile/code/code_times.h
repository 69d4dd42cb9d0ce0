/*
 * The kernel patches its own code, so a sample's code time says which version of a function it ran.
 * The code time is that of the latest text poke near the function before the sample, or 0 if there
 * was none. Samples of one version so share a code time, and can be counted together.
 */
#pragma once

#include "object/catalog.h"
#include "resolve/frame.h"

struct known_span {
	struct time_span span;
	size_t poke_count; /* how many text pokes were known when the span was found */
};

/* Caches each function's latest span without pokes. It starts zeroed, and is not thread-safe. */
struct code_times {
	VEC(struct known_span) by_function;
};

MUST_CHECK struct error *code_time_find(struct code_times *times, const struct function *function,
					uint64_t sample_time, uint64_t *code_time);

static inline void code_times_free(struct code_times *times)
{
	vec_free(&times->by_function);
}
