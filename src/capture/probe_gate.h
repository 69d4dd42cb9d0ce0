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
#include "capture/target.h"

struct bpf_listing;

/*
 * Makes system-wide each probe that is to count in new threads too, and puts it behind a gate.
 * `inherits` says so for those without a term of their own. The target must be of threads, or a
 * command, which then counts from its exec.
 */
MUST_CHECK struct error *probe_gate_add(struct event_list *events,
					const struct resolved_target *target, bool inherits);

/* Makes a gate, whose descriptors belong to `probes`. */
MUST_CHECK struct error *probe_gate_make(struct probe_set *probes,
					 const struct resolved_target *target, bool inherits,
					 struct probe_gate *gate);
/* Appends code that returns 0 unless the current thread's hits count. */
void probe_gate_emit_test(struct bpf_listing *listing, const struct probe_gate *gate);
