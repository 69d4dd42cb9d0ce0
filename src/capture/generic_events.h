/* Looks up the generic events, which have the same name on every machine, and raw events. */
#pragma once

#include <linux/perf_event.h>

#include "base/scan.h"
#include "base/text.h"

/* The letters that may follow any event. */
#define EVENT_MODIFIERS "ukhGHIpPSDWeb"

struct generic_event {
	uint32_t type, config;
	const char *name, *alias, *description; /* `alias` may be NULL */
};

/* The hardware events and then the software events, by name. Ends with a zeroed entry. */
extern const struct generic_event generic_events[];

/* There is a cache event for each cache, kind of access and result. */
#define CACHE_EVENT_COUNT \
	(PERF_COUNT_HW_CACHE_MAX * PERF_COUNT_HW_CACHE_OP_MAX * PERF_COUNT_HW_CACHE_RESULT_MAX)

static inline uint64_t generic_cache_config(unsigned index)
{
	uint64_t result = index % PERF_COUNT_HW_CACHE_RESULT_MAX;
	uint64_t rest = index / PERF_COUNT_HW_CACHE_RESULT_MAX;

	return rest / PERF_COUNT_HW_CACHE_OP_MAX | rest % PERF_COUNT_HW_CACHE_OP_MAX << 8 |
	       result << 16;
}

/* Nothing stores to a cache of instructions, for one. */
bool generic_cache_event_can_occur(uint64_t config);
void generic_put_cache_name(struct text *text, uint64_t config);

/* Sets the type and config of "cycles", "cpu-clock", "LLC-load-misses" or "r01c2". */
bool generic_event_find(struct slice name, struct perf_event_attr *attr);
