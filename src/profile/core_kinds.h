/*
 * Matches events across the kinds of core of a hybrid CPU. What the user asked for as one event is
 * recorded as one for each kind: cpu_core/cycles/P and cpu_atom/cycles/P are both cycles:P.
 */
#pragma once

#include "base/scan.h"
#include "recording/info.h"

/* Whether the event's name starts with the PMU of a kind of core, as in "cpu_core/cycles/". */
bool event_names_core_pmu(const struct event *event);

/* Returns the event's name without a core PMU and without modifiers: "cycles". */
struct slice event_stem(const struct event *event);

/* A set of events that count the same thing, each on a different kind of core. */
struct core_event_sum {
	const struct event *first;
	const char *name; /* without a PMU: "cycles:P". NULL if `first` is tied to no PMU */
	bool has_several;
};

/* Yields an array in `arena`, by event index. Events that are to be added up share an entry. */
MUST_CHECK struct error *match_across_cores(const struct recording_info *info, struct arena *arena,
					    struct core_event_sum ***sums);
