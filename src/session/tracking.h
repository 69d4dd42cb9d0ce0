/*
 * The stage that runs a session's trackers (trackers/tracker.h): it offers each the records that it
 * wants, and owns the state that each keeps for a thread. Only the sequencer calls it.
 */
#pragma once

#include "session/trackers/tracker.h"

struct event_selection;
struct pipeline;

struct tracked_event {
	uint32_t wanted_by;    /* a bit for each tracker; 0 if its samples simply pass */
	struct sample *sample; /* prepared for the event, once a tracker has needed it */
};

/* A zeroed stage runs no tracker. Once initialized it must not move. */
struct tracking_stage {
	struct recording_info *info;
	const struct event_selection *selection;
	struct pipeline *pipeline;
	VEC(struct tracker *) trackers; /* those that apply */
	VEC(struct tracked_event) by_event;
	uint64_t record_types; /* TRACKED_TYPE() of all that any tracker wants */
	bool has_ended;
};

/* Trackers emit into `pipeline`. Call tracking_free() even after a failure. */
MUST_CHECK struct error *tracking_init(struct tracking_stage *tracking,
				       struct record_source *source, struct machine *machine,
				       const struct session_options *options,
				       struct pipeline *pipeline);
void tracking_free(struct tracking_stage *tracking);

/* Carries on where a stage with the same source and options has stopped. */
MUST_CHECK struct error *tracking_take_over(struct tracking_stage *tracking,
					    const struct tracking_stage *old);

/* Whether the event's samples are tracked or hidden, or nobody has been asked about it yet. */
static inline bool tracking_may_want_event(const struct tracking_stage *tracking,
					   const struct event *event)
{
	return event->index >= tracking->by_event.count ||
	       tracking->by_event.items[event->index].wanted_by;
}

static inline bool tracking_wants_side_band(const struct tracking_stage *tracking,
					    const struct record *record)
{
	return !record_is_from_tool(record) && tracking->record_types & TRACKED_TYPE(record->type);
}

/* Unless it sets `is_replaced`, the caller must pass the sample on. */
MUST_CHECK struct error *tracking_take_sample(struct tracking_stage *tracking,
					      const struct tracked_record *record,
					      bool *is_replaced);
MUST_CHECK struct error *tracking_take_side_band(struct tracking_stage *tracking,
						 const struct tracked_record *record);

/* Ends and frees the state of a thread that no later record can belong to. */
MUST_CHECK struct error *tracking_end_thread(struct tracking_stage *tracking,
					     const struct lifetime *thread, uint64_t now);
/* Ends the threads that are left, and then the trackers. A second call does nothing. */
MUST_CHECK struct error *tracking_end_recording(struct tracking_stage *tracking, uint64_t now);

void tracking_warn(const struct tracking_stage *tracking, const struct notifier *notifier);
