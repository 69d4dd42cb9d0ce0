#include "session/tracking.h"

#include <assert.h>
#include <inttypes.h>
#include <limits.h>

#include "base/sort.h"
#include "recording/kept_record.h"
#include "session/pipeline.h"
#include "session/session.h"

/* In `by_event`, above the bits of the trackers: the selection does not show the event. */
#define EVENT_IS_HIDDEN (1U << 31)

struct tracked_thread {
	const struct lifetime *life;
	max_align_t state[];
};

/* What trackers call. */

struct error *tracker_thread(struct tracker *tracker, const struct tracked_record *record,
			     void **state)
{
	const struct lifetime *life = record->context->thread->life;
	struct tracked_thread *thread = table_get(&tracker->threads, life->number);

	if (unlikely(!thread)) {
		TRY(table_reserve(&tracker->threads, 1));
		thread = TRY_ALLOC(calloc(1, sizeof(*thread) + tracker->type->thread_size));
		thread->life = life;
		TRY(table_add(&tracker->threads, life->number, thread));
	}
	*state = thread->state;
	return NULL;
}

void *tracker_next_thread(const struct tracker *tracker, size_t *slot)
{
	struct tracked_thread *thread = table_next(&tracker->threads, slot);

	return thread ? thread->state : NULL;
}

static bool is_hidden(const struct tracking_stage *tracking, const struct event *event)
{
	return event->index < tracking->by_event.count &&
	       tracking->by_event.items[event->index].wanted_by & EVENT_IS_HIDDEN;
}

static struct error *add_in_slices(struct tracking_stage *tracking, struct batch_item item)
{
	uint64_t quantum = tracking->selection->time_quantum, left = item.derived_period;
	struct span slice = *item.span;

	if (left / quantum >= LIMIT_TIME_SLICES)
		return error_new(
			ERROR_LIMIT,
			"%s: a wait covers more than the limit of %d slices of time; raise --time-quantum",
			tracking->info->path, LIMIT_TIME_SLICES);
	for (item.span = &slice; left; left -= item.derived_period) {
		item.derived_period = MIN(left, quantum - slice.begin % quantum);
		TRY(pipeline_add(tracking->pipeline, &item));
		slice.begin += item.derived_period;
	}
	return NULL;
}

struct error *tracker_emit_span(struct tracker *tracker, const struct tracked_record *sample,
				const struct event *event, uint64_t period, const struct span *span)
{
	if (!event || is_hidden(tracker->stage, event))
		return NULL;
	assert(sample->record.type == RECORD_SAMPLE || (span && !sample->record.data));
	assert(event->index < tracker->info->events.count &&
	       tracker->info->events.items[event->index] == event);

	struct batch_item item = { sample->record.data ? &sample->record : NULL, sample->context,
				   event, period, span };

	if (unlikely(tracker->stage->selection->time_quantum) && span && span_is_divisible(span))
		return add_in_slices(tracker->stage, item);
	return pipeline_add(tracker->stage->pipeline, &item);
}

struct error *tracker_emit(struct tracker *tracker, const struct tracked_record *sample,
			   const struct event *event, uint64_t period)
{
	return tracker_emit_span(tracker, sample, event, period, NULL);
}

struct error *tracker_span_event(struct tracker *tracker, enum span_kind kind,
				 const struct event **event)
{
	struct event *derived = NULL;

	if (tracker->spans & SPAN_BIT(kind))
		TRY(recording_derive_event(tracker->info, span_kind_name(kind), &derived));
	*event = derived;
	return NULL;
}

void tracker_warn_of_gaps(const struct tracker *tracker, const struct notifier *notifier,
			  uint64_t dropped)
{
	if (dropped)
		notify(notifier, NOTICE_WARNING,
		       "%s: dropped %" PRIu64 " span%s during which records were lost or not taken",
		       tracker->info->path, dropped, dropped == 1 ? "" : "s");
}

struct error *tracked_record_hold(struct tracked_record *held, const struct tracked_record *record)
{
	tracked_record_release(held);
	TRY(record_keep(&held->record, &record->record));
	held->context = thread_context_retain(record->context);
	return NULL;
}

void tracked_record_release(struct tracked_record *held)
{
	record_free_kept(&held->record);
	thread_context_release(TAKE(held->context));
}

/* What the sequencer calls. */

static void free_tracked_thread(const struct tracker *tracker, struct tracked_thread *thread)
{
	if (tracker->type->free_thread)
		tracker->type->free_thread(thread->state);
	free(thread);
}

static void tracker_destroy(struct tracker *tracker)
{
	struct tracked_thread *thread;

	table_for_each(thread, &tracker->threads)
		free_tracked_thread(tracker, thread);
	table_free(&tracker->threads);
	if (tracker->type->free)
		tracker->type->free(tracker);
	free(tracker);
}

DEFINE_AUTO(tracker_destroy, struct tracker)

struct error *tracking_init(struct tracking_stage *tracking, struct record_source *source,
			    struct machine *machine, const struct session_options *options,
			    struct pipeline *pipeline)
{
	struct recording_info *info = source->info;
	unsigned spans = selection_spans_in(&options->selection, info);

	*tracking = (struct tracking_stage){ info, &options->selection, pipeline };
	TRY(selection_check(&options->selection, info));
	for (const struct tracker_type *const *type = tracker_types; *type; type++) {
		AUTO(tracker_destroyp)
		struct tracker *tracker = TRY_ALLOC(calloc(1, (*type)->size));
		bool applies = true;

		*tracker =
			(struct tracker){ *type, info, machine, spans, tracking, source->losses };
		if ((*type)->start)
			TRY((*type)->start(tracker, options, &applies));
		if (!applies)
			continue;
		TRY(vec_push(&tracking->trackers, TAKE(tracker)));
		tracking->record_types |= (*type)->record_types;
	}
	assert(tracking->trackers.count < CHAR_BIT * sizeof(EVENT_IS_HIDDEN));
	return NULL;
}

void tracking_free(struct tracking_stage *tracking)
{
	vec_for_each(tracker, &tracking->trackers)
		tracker_destroy(*tracker);
	vec_free(&tracking->trackers);
	vec_for_each(event, &tracking->by_event)
		free(event->sample);
	vec_free(&tracking->by_event);
}

struct error *tracking_take_over(struct tracking_stage *tracking, const struct tracking_stage *old)
{
	assert(tracking->trackers.count == old->trackers.count);
	for (size_t i = 0; i < tracking->trackers.count; i++) {
		struct tracker *tracker = tracking->trackers.items[i];

		if (tracker->type->take_over)
			TRY(tracker->type->take_over(tracker, old->trackers.items[i]));
	}
	return NULL;
}

static struct error *offer_new_events(struct tracking_stage *tracking)
{
	const struct event *mark = recording_off_cpu_mark(tracking->info);

	while (tracking->by_event.count < tracking->info->events.count) {
		const struct event *event = tracking->info->events.items[tracking->by_event.count];
		uint32_t wanted_by =
			selection_shows(tracking->selection, mark, event) ? 0 : EVENT_IS_HIDDEN;

		for (size_t i = 0; i < tracking->trackers.count; i++) {
			const struct tracker *tracker = tracking->trackers.items[i];

			if (tracker->type->wants_event &&
			    tracker->type->wants_event(tracker, event))
				wanted_by |= 1U << i;
		}
		TRY(vec_push(&tracking->by_event, (struct tracked_event){ wanted_by }));
	}
	return NULL;
}

struct error *tracking_take_sample(struct tracking_stage *tracking,
				   const struct tracked_record *record, bool *is_replaced)
{
	const struct event *event = record->record.event;

	if (unlikely(event->index >= tracking->by_event.count))
		TRY(offer_new_events(tracking));

	struct tracked_event *tracked = &tracking->by_event.items[event->index];
	uint32_t wanted_by = tracked->wanted_by & ~EVENT_IS_HIDDEN;

	*is_replaced = tracked->wanted_by & EVENT_IS_HIDDEN;
	if (!wanted_by)
		return NULL;
	if (unlikely(!tracked->sample)) {
		tracked->sample = TRY_ALLOC(malloc(sizeof(*tracked->sample)));
		sample_prepare(tracked->sample, event);
	}
	/* A malformed sample goes on to a worker, which counts it. */
	if (unlikely(!sample_decode_prepared(&record->record, tracked->sample))) {
		*is_replaced = false;
		return NULL;
	}
	for (; wanted_by; wanted_by &= wanted_by - 1) {
		struct tracker *tracker = tracking->trackers.items[__builtin_ctz(wanted_by)];
		bool replaces = false;

		TRY(tracker->type->take_sample(tracker, record, tracked->sample, &replaces));
		*is_replaced |= replaces;
	}
	return NULL;
}

struct error *tracking_take_side_band(struct tracking_stage *tracking,
				      const struct tracked_record *record)
{
	vec_for_each(tracker, &tracking->trackers)
		if ((*tracker)->type->record_types & TRACKED_TYPE(record->record.type))
			TRY((*tracker)->type->take_side_band(*tracker, record));
	return NULL;
}

static struct error *end_tracked_thread(struct tracker *tracker, uint64_t number, uint64_t now)
{
	struct tracked_thread *thread = table_get(&tracker->threads, number);

	if (!thread)
		return NULL;
	if (tracker->type->end_thread)
		TRY(tracker->type->end_thread(tracker, thread->state, thread->life->end ?: now));
	table_remove(&tracker->threads, number, thread);
	free_tracked_thread(tracker, thread);
	return NULL;
}

struct error *tracking_end_thread(struct tracking_stage *tracking, const struct lifetime *thread,
				  uint64_t now)
{
	vec_for_each(tracker, &tracking->trackers)
		TRY(end_tracked_thread(*tracker, thread->number, now));
	return NULL;
}

/* The oldest thread ends first, so that the order of what is emitted depends on no hash. */
struct error *tracker_end_threads(struct tracker *tracker, uint64_t now)
{
	AUTO(vec_free) VEC(uint64_t) numbers = { 0 };
	const struct tracked_thread *thread;

	table_for_each(thread, &tracker->threads)
		TRY(vec_push(&numbers, thread->life->number));
	TRY(sort_by_key(numbers.items, numbers.count, sizeof(uint64_t)));
	vec_for_each(number, &numbers)
		TRY(end_tracked_thread(tracker, *number, now));
	return NULL;
}

struct error *tracking_end_recording(struct tracking_stage *tracking, uint64_t now)
{
	if (tracking->has_ended)
		return NULL;
	tracking->has_ended = true;
	vec_for_each(tracker, &tracking->trackers) {
		TRY(tracker_end_threads(*tracker, now));
		if ((*tracker)->type->end_recording)
			TRY((*tracker)->type->end_recording(*tracker, now));
	}
	return NULL;
}

void tracking_warn(const struct tracking_stage *tracking, const struct notifier *notifier)
{
	vec_for_each(tracker, &tracking->trackers)
		if ((*tracker)->type->warn)
			(*tracker)->type->warn(*tracker, notifier);
}
