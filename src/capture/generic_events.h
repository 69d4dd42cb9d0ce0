/* Looks up the generic events, which have the same name on every machine, and raw events. */
#pragma once

#include <linux/perf_event.h>

#include "base/error.h"
#include "base/scan.h"

/* Sets the type and config of "cycles", "cpu-clock", "LLC-load-misses" or "r01c2". */
MUST_CHECK struct error *generic_event_find(struct slice name, struct perf_event_attr *attr,
					    bool *found);
