/*
 * Skips the samples that `perf record --off-cpu` writes since perf 6.16. The thread, length and
 * stack of such a wait are only in its raw payload, and the sample's own belong to another thread.
 */
#include <inttypes.h>

#include "session/trackers/tracker.h"

struct off_cpu_payload_tracker {
	struct tracker tracker;
	uint64_t skipped;
};

static bool has_off_cpu_payload(UNUSED const struct tracker *tracker, const struct event *event)
{
	return event->attr.config == PERF_COUNT_SW_BPF_OUTPUT &&
	       event->attr.sample_type & PERF_SAMPLE_RAW && streq(event->name, "offcpu-time");
}

static struct error *skip_sample(struct tracker *tracker,
				 UNUSED const struct tracked_record *record,
				 UNUSED const struct sample *sample, bool *is_replaced)
{
	container_of(tracker, struct off_cpu_payload_tracker, tracker)->skipped++;
	*is_replaced = true;
	return NULL;
}

static void warn_of_skipped(const struct tracker *tracker, const struct notifier *notifier)
{
	uint64_t skipped = container_of(tracker, struct off_cpu_payload_tracker, tracker)->skipped;

	if (skipped)
		notify(notifier, NOTICE_WARNING,
		       "%s: skipped %" PRIu64
		       " samples of offcpu-time, whose payload is not decoded",
		       tracker->info->path, skipped);
}

const struct tracker_type off_cpu_payload_tracker = {
	.size = sizeof(struct off_cpu_payload_tracker),
	.wants_event = has_off_cpu_payload,
	.take_sample = skip_sample,
	.warn = warn_of_skipped,
};
