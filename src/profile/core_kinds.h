/*
 * On a CPU with several kinds of core, what the user asked for as one event is recorded as one for
 * each kind: cpu_core/cycles/P and cpu_atom/cycles/P are both cycles:P.
 */
#pragma once

#include "base/scan.h"
#include "recording/info.h"

/* Whether its name is like "cpu_core/cycles/". */
bool event_names_core_pmu(const struct event *event);

/* What its name says that it counts, without a core's PMU and the modifiers: "cycles". */
struct slice event_stem(const struct event *event);

/* The events that count one thing, each on its kind of core. */
struct across_cores {
	const struct event *first;
	const char *name; /* without a PMU: "cycles:P". NULL if the first is tied to no PMU */
	bool has_several;
};

/* Yields an array in the arena, by event index. The events of one sum share an entry. */
MUST_CHECK struct error *match_across_cores(const struct recording_info *info, struct arena *arena,
					    struct across_cores ***sums);
