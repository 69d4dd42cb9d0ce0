/* Explains why a capture has no samples, from its settings and from what its counters counted. */
#pragma once

#include "capture/counters.h"

/* For how much of a capture its events were enabled. */
enum enabled_time {
	ENABLED_ALWAYS,
	ENABLED_IN_PART,
	ENABLED_NEVER,
};

/* Warns at once of the events that can never fire as they were opened. */
void silence_foresee(const struct capture_plan *plan, const struct notifier *notifier);

void silence_explain(const struct capture_plan *plan, const struct counter_set *counters,
		     const struct recording_info *info, enum enabled_time enabled,
		     const struct notifier *notifier);
