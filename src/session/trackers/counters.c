/*
 * Counter readings. A sample may carry the running totals of its group's counters. It is replaced
 * by one sample for each counter that rose since the last reading, with the rise as its period.
 */
#include "session/trackers/tracker.h"

/* The latest reading of each counter, as a uint64_t under the counter's id. */
struct counter_totals {
	struct table by_id;
};

struct counter_tracker {
	struct tracker tracker;
	struct counter_totals shared; /* of counters that threads do not inherit */
};

static void free_totals(void *state)
{
	struct counter_totals *totals = state;
	uint64_t *total;

	table_for_each(total, &totals->by_id)
		free(total);
	table_free(&totals->by_id);
}

static void free_counters(struct tracker *tracker)
{
	free_totals(&container_of(tracker, struct counter_tracker, tracker)->shared);
}

static bool reads_counters(UNUSED const struct tracker *tracker, const struct event *event)
{
	return (event->attr.sample_type & PERF_SAMPLE_READ) &&
	       (event->attr.read_format & PERF_FORMAT_ID);
}

static struct error *advance(struct counter_totals *totals, struct sample_counter reading,
			     uint64_t *rise)
{
	uint64_t *total = table_get(&totals->by_id, reading.id);

	if (!total) {
		TRY(table_reserve(&totals->by_id, 1));
		total = TRY_ALLOC(calloc(1, sizeof(*total)));
		TRY(table_add(&totals->by_id, reading.id, total));
	}
	/* A total falls only if the fork that reused a tid was lost, and then it began at zero. */
	*rise = reading.value >= *total ? reading.value - *total : reading.value;
	*total = reading.value;
	return NULL;
}

static struct error *take_readings(struct tracker *tracker, const struct tracked_record *record,
				   const struct sample *sample, bool *is_replaced)
{
	const struct event *leader = record->record.event;
	void *totals = &container_of(tracker, struct counter_tracker, tracker)->shared;

	*is_replaced = true;
	/* The copies that threads inherit share an id, but each counts for itself. */
	if (leader->attr.inherit)
		TRY(tracker_thread(tracker, record, &totals));
	for (size_t i = 0; i < sample->counter_count; i++) {
		struct sample_counter reading = sample_counter(leader, sample, i);
		const struct event *event = recording_event_by_id(tracker->info, reading.id);
		uint64_t rise;

		TRY(advance(totals, reading, &rise));
		if (event && rise)
			TRY(tracker_emit(tracker, record, event, rise));
	}
	return NULL;
}

const struct tracker_type counter_tracker = {
	.size = sizeof(struct counter_tracker),
	.thread_size = sizeof(struct counter_totals),
	.free = free_counters,
	.wants_event = reads_counters,
	.take_sample = take_readings,
	.free_thread = free_totals,
};
