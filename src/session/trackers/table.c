/* The list of trackers. A unit test links a list of its own in place of this file. */
#include "session/trackers/tracker.h"

extern const struct tracker_type cost_tracker, counter_tracker, off_cpu_payload_tracker,
	pair_tracker, wait_tracker, weight_tracker;

const struct tracker_type *const tracker_types[] = {
	&counter_tracker, &weight_tracker, &cost_tracker, &off_cpu_payload_tracker,
	&wait_tracker,	  &pair_tracker,   NULL,
};
