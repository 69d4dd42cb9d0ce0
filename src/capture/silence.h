/* Explains why a capture has no samples, from its settings and from what its counters counted. */
#pragma once

#include "capture/counters.h"

/* Warns at once of the events that can never fire as they were opened. */
void silence_foresee(const struct capture_plan *plan, const struct notifier *notifier);

/* `was_enabled` is false if the events were never started. */
void silence_explain(const struct capture_plan *plan, const struct counter_set *counters,
		     const struct recording_info *info, bool was_enabled,
		     const struct notifier *notifier);
