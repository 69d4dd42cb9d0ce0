/* Makes up perf's name for an event that its recording does not name. */
#pragma once

#include <linux/perf_event.h>

#include "base/text.h"

/* Appends a name such as "cycles:u", "L1-dcache-load-misses" or "raw 0x1a8". */
void event_put_generic_name(struct text *text, const struct perf_event_attr *attr);
