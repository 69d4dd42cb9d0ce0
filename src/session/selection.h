/*
 * Which events a session passes on: --event, --span and --weight-by. Spans are derived on request,
 * and by default only from a recording that was made with --off-cpu.
 */
#pragma once

#include "resolve/span.h"

/* A zeroed selection passes every recorded sample, and derives no span. */
struct event_selection {
	const char *event, *pair, *weight; /* the values of the three flags, or NULL */

	bool is_by_cost;      /* --mem-mode: a sample's period is its weight, such as a latency */
	bool is_exclusive;    /* a recorded `event` hides the others, so the view need not choose */
	bool hides_helpers;   /* the events that only serve --off-cpu; `usual_spans` implies it */
	unsigned usual_spans; /* SPAN_BIT()s of what an --off-cpu recording shows unasked */
	unsigned spans;	      /* SPAN_BIT()s that a verb asks for in place of `event` */
	uint64_t time_quantum; /* if not 0, a thread's time is cut at each multiple of this */
	const char *beside;    /* recorded events to pass beside those, with spaces between */
};

const char *span_kind_name(enum span_kind kind);
/* Returns SPAN_NONE if `name` is NULL or is not the event of a span. */
enum span_kind span_kind_called(const char *name);

/* Returns the SPAN_BIT()s that were asked for. */
unsigned selection_spans(const struct event_selection *selection);
/* Returns the SPAN_BIT()s that are to be derived from a recording. */
unsigned selection_spans_in(const struct event_selection *selection,
			    const struct recording_info *info);

/* `mark` is the recording's recording_off_cpu_mark(). */
bool selection_shows(const struct event_selection *selection, const struct event *mark,
		     const struct event *event);

/* Fails if the flags contradict each other, or name an event that the recording lacks. */
MUST_CHECK struct error *selection_check(const struct event_selection *selection,
					 const struct recording_info *info);
