/*
 * Which version of a kernel function a sample ran. It is told by a code time: a moment at which the
 * function had the same bytes. That is 0 until the first text poke near it, and then the time of
 * the latest, so samples share a code time and can be counted together.
 */
#pragma once

#include "object/catalog.h"
#include "resolve/frame.h"

struct known_span {
	struct time_span span;
	size_t poke_count; /* when it was found */
};

/* The last answer for each function. A zeroed one is empty. One thread at a time. */
struct code_times {
	VEC(struct known_span) by_function;
};

/* A sample that is counted by its instruction, and whose code time is not 0. */
struct timed_hit {
	uint64_t key; /* as from hit_key() */
	uint64_t period, code_time;
	size_t event_index;
};

MUST_CHECK struct error *code_time_find(struct code_times *times, const struct function *function,
					uint64_t sample_time, uint64_t *code_time);

static inline void code_times_free(struct code_times *times)
{
	vec_free(&times->by_function);
}
