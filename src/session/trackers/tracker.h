/*
 * The interface that a tracker implements.
 *
 * A tracker joins records that belong together, such as two readings of a counter or the two ends
 * of a wait. It runs on the sequential stage, in time order and before any filter. Its results are
 * derived samples: each has the thread, time and stack of a sample record, but an event and a
 * period that the tracker chooses. Workers decode, unwind and name them like any other sample.
 *
 * A tracker sees only recorded samples, never those that another tracker has derived. No two calls
 * of a tracker overlap, so it needs no lock. Each tracker is one file here, and one row of table.c.
 */
#pragma once

#include "base/notifier.h"
#include "recording/losses.h"
#include "recording/sample.h"
#include "resolve/span.h"

struct machine;
struct session_options;
struct tracking_stage;

/* A record and its thread's context. A record passed to a tracker is valid only in that call. */
struct tracked_record {
	struct record record;
	struct thread_context *context;
};

/* The first member of a tracker's own struct, whose other members start as zeros. */
struct tracker {
	const struct tracker_type *type;
	struct recording_info *info;
	struct machine *machine;
	unsigned spans; /* SPAN_BIT() of each kind that is wanted */

	/* Private to session/tracking.c. */
	struct tracking_stage *stage;
	struct loss_log *losses;
	struct table threads; /* of struct tracked_thread, by the number of the thread's lifetime */
};

/* For `record_types`. Only the kernel's records can be tracked. */
#define TRACKED_TYPE(type) (1ULL << (type))

/* Every function is optional, unless `wants_event` or `record_types` asks for its calls. */
struct tracker_type {
	size_t size;	    /* of the struct that begins with a `struct tracker` */
	size_t thread_size; /* of the state that it keeps for a thread */

	/*
	 * Decides from the options and the events whether the tracker runs, which by default it
	 * does. This is the place to add events of its own, with tracker_span_event().
	 */
	struct error *(*start)(struct tracker *tracker, const struct session_options *options,
			       bool *applies);
	/* Called even if `start` failed or declined. */
	void (*free)(struct tracker *tracker);

	/* Asked once for each event, including those that a pipe describes late. */
	bool (*wants_event)(const struct tracker *tracker, const struct event *event);
	/* Takes a sample of a wanted event, which also goes on unless `is_replaced` is set. */
	struct error *(*take_sample)(struct tracker *tracker, const struct tracked_record *record,
				     const struct sample *sample, bool *is_replaced);

	uint64_t record_types;
	/* Takes a side-band record of a wanted type, after the machine has applied it. */
	struct error *(*take_side_band)(struct tracker *tracker,
					const struct tracked_record *record);

	/*
	 * Says that a thread with state will have no more records; `time` is when it exited, or
	 * when the recording ended. The kernel samples a thread for a moment after its EXIT record,
	 * so this comes some time after that record.
	 */
	struct error *(*end_thread)(struct tracker *tracker, void *state, uint64_t time);
	/* Frees what a thread's state owns, whether or not `end_thread` was called. */
	void (*free_thread)(void *state);
	/*
	 * Says that the recording has ended, after `end_thread` for each thread that was left. A
	 * live source never ends, and neither does one that failed.
	 */
	struct error *(*end_recording)(struct tracker *tracker, uint64_t time);
	/* Copies what it knows of living threads from the tracker of a session that is renewed. */
	struct error *(*take_over)(struct tracker *tracker, const struct tracker *old);
	/* Tells the user what may have spoiled the results; see session_warn(). */
	void (*warn)(const struct tracker *tracker, const struct notifier *notifier);
};

/* All trackers, in the order in which they see a record. NULL ends the list. */
extern const struct tracker_type *const tracker_types[];

/* Finds the tracker's state for the record's thread, or adds one that is zeroed. It never moves. */
MUST_CHECK struct error *tracker_thread(struct tracker *tracker,
					const struct tracked_record *record, void **state);

/* Calls `end_thread` for every thread, and forgets them. */
MUST_CHECK struct error *tracker_end_threads(struct tracker *tracker, uint64_t now);

void *tracker_next_thread(const struct tracker *tracker, size_t *slot);
/* Assigns each thread's state to `each`, in no order. */
#define tracker_for_each_thread(each, tracker) \
	for (size_t slot_ = 0; ((each) = tracker_next_thread(tracker, &slot_));)

/*
 * Emits a derived sample of `event`, a recorded or a derived one, from a current or held sample
 * record. Consumers get samples in the order of emission, so one from a held record comes after
 * samples with later times.
 */
MUST_CHECK struct error *tracker_emit(struct tracker *tracker, const struct tracked_record *sample,
				      const struct event *event, uint64_t period);

/* Yields the event of a kind of span, or NULL if that kind is not wanted. */
MUST_CHECK struct error *tracker_span_event(struct tracker *tracker, enum span_kind kind,
					    const struct event **event);
/*
 * Like tracker_emit(), but does nothing if `event` is NULL. If `sample` has only a context, the
 * span has no stack.
 */
MUST_CHECK struct error *tracker_emit_span(struct tracker *tracker,
					   const struct tracked_record *sample,
					   const struct event *event, uint64_t period,
					   const struct span *span);

/* Whether records may have been lost between two times. Such a span must not be emitted. */
static inline bool tracker_has_gap(const struct tracker *tracker, uint64_t since, uint64_t now)
{
	return tracker->losses && loss_log_has_gap(tracker->losses, since, now);
}

/* Says how many spans that has cost, if any. */
void tracker_warn_of_gaps(const struct tracker *tracker, const struct notifier *notifier,
			  uint64_t dropped);

/*
 * Keeps a record in `held`, with the maps and names that its thread had, and releases what `held`
 * had before. A zeroed `held` is empty, and so is one that was released or whose hold failed.
 */
MUST_CHECK struct error *tracked_record_hold(struct tracked_record *held,
					     const struct tracked_record *record);
void tracked_record_release(struct tracked_record *held);
