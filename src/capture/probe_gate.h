/*
 * Lets probes follow a target's new threads and children.
 *
 * An event of a probe PMU must never be inherited. For each copy the kernel reads the probe's path
 * or symbol again, from the memory of the task that forks and with that task's rights, so the
 * target's fork() would fail. Such a probe is opened on whole CPUs instead, behind a gate: a BPF
 * program that lets only the target's hits through. Three more programs keep the list of its
 * threads, at each fork, exec and exit. All of it ends with our descriptors.
 */
#pragma once

#include "capture/event_list.h"
#include "capture/number_set.h"

/*
 * Makes every probe of `events` system-wide, and has it count only in `threads` and in all that
 * they start. With `awaits_exec`, a thread's hits count from its next exec. Does nothing if there
 * is no probe.
 */
MUST_CHECK struct error *probe_gate_install(struct event_list *events,
					    const struct number_set *threads, bool awaits_exec);
