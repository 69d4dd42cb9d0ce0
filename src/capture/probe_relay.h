/*
 * Makes a probe that is opened on every CPU exact, and quick to close.
 *
 * Each descriptor of a probe PMU is a probe of its own. A hit runs the handlers of all of them in
 * turn, and each counts only on its own CPU, so a thread that moves meanwhile is counted twice or
 * not at all. And to close one takes tens of milliseconds.
 *
 * A relay has one descriptor for each site. Its BPF program hands each hit to an event on the CPU
 * where it happened, and event_request_open() then opens those events in the probe's place.
 */
#pragma once

#include "capture/event_list.h"
#include "capture/target.h"

/*
 * Gives a relay to each probe that can have one: it takes every hit, and is in no group. Such a
 * request becomes system-wide, and may be opened only once on each CPU. Call it when the attributes
 * are final. Without bpf(2) it changes nothing.
 */
MUST_CHECK struct error *probe_relay_install(struct event_list *events,
					     const struct resolved_target *target);

/* Directs a CPU's hits to an event that is open there. Returns false with errno set. */
bool probe_relay_connect(const struct probe *probe, int32_t cpu, int fd);

/* The event itself counts nothing. This is how many hits it was given while it was enabled. */
bool probe_relay_count(const struct probe *probe, int32_t cpu, uint64_t *count);
