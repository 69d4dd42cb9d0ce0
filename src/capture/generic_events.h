/* The events that the kernel names the same on every machine, and raw ones. */
#pragma once

#include <linux/perf_event.h>

#include "base/scan.h"

/* Sets the type and config of "cycles", "cpu-clock", "LLC-load-misses" or "r01c2", or fails. */
bool generic_event_find(struct slice name, struct perf_event_attr *attr);
