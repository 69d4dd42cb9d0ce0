/*
 * The events of --off-cpu. Switch records tell when each thread waits, and anyone may have those.
 * As far as the user may sample the kernel, a sample at each switch out adds the stack and the
 * state, and one at each wake-up the waker.
 */
#pragma once

#include "capture/plan.h"

/* Appends the events to the plan's, and sets its `off_cpu`. */
MUST_CHECK struct error *off_cpu_events_add(struct capture_plan *plan);

/* Says what is left out for want of rights, and how to get it. */
void off_cpu_events_explain(const struct capture_plan *plan, const struct notifier *notifier);
