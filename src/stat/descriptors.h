/* Opens and reads the descriptors of stat_counters, group by group. */
#pragma once

#include "stat/counters.h"

/* Opens them disabled, for the counters that the readings list. */
MUST_CHECK struct error *descriptors_open(struct stat_counters *counters);
/* Closes all but the first `kept`. */
void descriptors_close(struct stat_counters *counters, size_t kept);

/* Adds to the readings what each descriptor has gained since it was last read. */
MUST_CHECK struct error *descriptors_read(struct stat_counters *counters);
