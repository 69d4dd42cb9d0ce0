/* Tells the time as the kernel stamps it on records. */
#pragma once

#include "base/clock.h"

/* Unlike clock_now(), this ignores the offsets of a time namespace, as the kernel's stamps do. */
uint64_t event_clock_now(clockid_t clock);
