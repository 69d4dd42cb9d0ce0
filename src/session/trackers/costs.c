/* --mem-mode: a sample weighs what its access cost, or 1 if the CPU did not say. */
#include "session/session.h"
#include "session/trackers/tracker.h"

static struct error *start_costs(struct tracker *tracker, const struct session_options *options,
				 bool *applies)
{
	*applies = options->selection.is_by_cost;
	vec_for_each(event, &tracker->info->events)
		if (*applies && (*event)->attr.sample_type & PERF_SAMPLE_READ)
			return error_new(ERROR_USAGE,
					 "--mem-mode: %s reads counters, as :S asks, and "
					 "those are its weights",
					 (*event)->name);
	return NULL;
}

static bool wants_event(const struct tracker *tracker UNUSED, const struct event *event UNUSED)
{
	return true;
}

static struct error *take_sample(struct tracker *tracker, const struct tracked_record *record,
				 const struct sample *sample, bool *is_replaced)
{
	*is_replaced = true;
	return tracker_emit(tracker, record, record->record.event, sample->weight ?: 1);
}

const struct tracker_type cost_tracker = {
	.size = sizeof(struct tracker),
	.start = start_costs,
	.wants_event = wants_event,
	.take_sample = take_sample,
};
