/* The name that perf makes up for an event that its recording does not name. */
#pragma once

#include <linux/perf_event.h>

#include "base/text.h"

/* "cycles:u", "L1-dcache-load-misses", "raw 0x1a8", ... */
void event_put_generic_name(struct text *text, const struct perf_event_attr *attr);
