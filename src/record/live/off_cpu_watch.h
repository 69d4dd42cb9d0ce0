/*
 * What a capture does for --off-cpu besides reading its rings.
 *
 * The kernel reports only changes, so marks (see recording/sched_events.h) say when the recording
 * began, how it found each thread, and that it still goes on.
 *
 * Wake-ups are sampled on whole CPUs. Only those of the target's threads are passed on. A waker
 * outside the target gets its name, and loses all that its sample held of its user space.
 */
#pragma once

#include "capture/plan.h"
#include "capture/synthesize.h"
#include "recording/sched_events.h"

/* A zeroed watch is off. It passes every record, and may be freed. */
struct off_cpu_watch {
	const struct capture_plan *plan;
	const struct recording_info *info;
	struct sched_events events;
	bool follows_threads, sifts_wakes, is_in_namespace;
	uint64_t last_mark;

	struct table threads; /* of struct watched_thread */
	size_t sweep_count;   /* at which those that have gone are removed */
	struct text held;     /* wake-ups that wait for the end of the pass */
};

/* Call it just before the events start. Each of these functions may append records to `out`. */
MUST_CHECK struct error *off_cpu_watch_start(struct off_cpu_watch *watch,
					     const struct capture_plan *plan,
					     const struct recording_info *info, struct text *out);
/* Says in which state each thread is. Call it just after the events have started. */
MUST_CHECK struct error *off_cpu_watch_find_threads(const struct off_cpu_watch *watch,
						    struct text *out);
void off_cpu_watch_free(struct off_cpu_watch *watch);

/* Takes each record of the rings. The caller passes it on unless `is_held` is set. */
MUST_CHECK struct error *off_cpu_watch_see(struct off_cpu_watch *watch, const struct record *record,
					   bool *is_held);
/* Call it after each pass over the rings, which began at `time`. */
MUST_CHECK struct error *off_cpu_watch_end_pass(struct off_cpu_watch *watch, uint64_t time,
						bool is_last, struct text *out);
