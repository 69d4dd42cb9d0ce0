/*
 * The waits of `perf record --off-cpu`, which BPF has measured already.
 *
 * Up to perf 6.15 they are ordinary samples, each the sum of a thread's waits at one stack. Since
 * then the thread, length and stack are in a raw payload, and the sample's own belong to whoever
 * ran at the time. A long wait is written as it ends, and the others are added up as before.
 */
#include <inttypes.h>

#include "recording/feature_encoding.h"
#include "session/session.h"
#include "session/trackers/tracker.h"

struct off_cpu_payload_tracker {
	struct tracker tracker;
	const struct event *waits, *wall;
	struct event layout; /* of the sample records that are made from payloads */
	struct text made;
	uint64_t malformed;
};

static struct off_cpu_payload_tracker *payloads_of(const struct tracker *tracker)
{
	return container_of(tracker, struct off_cpu_payload_tracker, tracker);
}

static struct error *start_payloads(struct tracker *tracker,
				    UNUSED const struct session_options *options, bool *applies)
{
	struct off_cpu_payload_tracker *payloads = payloads_of(tracker);

	payloads->waits = recording_perfs_off_cpu(tracker->info);
	*applies = payloads->waits;
	payloads->layout.attr.sample_type =
		PERF_SAMPLE_IP | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN;
	event_lay_out_ids(&payloads->layout);
	return *applies ? tracker_span_event(tracker, SPAN_WALL, &payloads->wall) : NULL;
}

static void free_payloads(struct tracker *tracker)
{
	text_free(&payloads_of(tracker)->made);
}

static bool is_of_waits(const struct tracker *tracker, const struct event *event)
{
	return event == payloads_of(tracker)->waits;
}

/* `chain` is the payload's call chain, which begins with a marker. */
static struct error *make_sample(struct off_cpu_payload_tracker *payloads, uint64_t time,
				 struct cursor chain, struct record *record)
{
	struct cursor leaf = chain;
	struct text *made = &payloads->made;
	size_t size = RECORD_HEADER_SIZE + 3 * sizeof(uint64_t) + chain.left;
	struct record_header header = { RECORD_SAMPLE, PERF_RECORD_MISC_USER, (uint16_t)size };

	cursor_u64(&leaf);
	made->size = 0;
	text_put(made, &header, sizeof(header));
	put_u64(made, cursor_u64(&leaf));
	put_u64(made, time);
	put_u64(made, chain.left / sizeof(uint64_t));
	while (chain.left)
		put_u64(made, cursor_u64(&chain));
	TRY(text_error(made));
	record_set(record, (const uint8_t *)made->data);
	record->event = &payloads->layout;
	return NULL;
}

/* Leaves `wait` without a context if the payload is cut short. */
static struct error *unpack(struct off_cpu_payload_tracker *payloads, const struct sample *sample,
			    struct tracked_record *wait, uint64_t *length)
{
	struct tracker *tracker = &payloads->tracker;
	struct cursor payload =
		cursor_over(sample->raw.data, sample->raw.size, tracker->info->is_swapped);
	int32_t pid = (int32_t)cursor_u32(&payload), tid = (int32_t)cursor_u32(&payload);

	*length = cursor_u64(&payload);

	uint64_t depth = cursor_u64(&payload);
	struct cursor chain = cursor_split(&payload, MIN(depth, RECORD_MAX_SIZE) * sizeof(depth));

	*wait = (struct tracked_record){ 0 };
	if (payload.overrun)
		return NULL;
	TRY(make_sample(payloads, sample->time, chain, &wait->record));
	/* perf's BPF program writes the two ids in one order, and perf itself in the other. */
	if (!machine_knows_thread(tracker->machine, pid, tid) &&
	    machine_knows_thread(tracker->machine, tid, pid))
		return machine_context(tracker->machine, tid, pid, &wait->context);
	return machine_context(tracker->machine, pid, tid, &wait->context);
}

static struct error *take_wait(struct tracker *tracker, const struct tracked_record *record,
			       const struct sample *sample, bool *is_replaced)
{
	struct off_cpu_payload_tracker *payloads = payloads_of(tracker);
	struct tracked_record wait = *record;
	uint64_t length = sample->period;

	*is_replaced = true;
	if (payloads->waits->attr.sample_type & PERF_SAMPLE_RAW)
		TRY(unpack(payloads, sample, &wait, &length));
	if (!wait.context) {
		payloads->malformed++;
		return NULL;
	}

	bool is_sum = sample->time >= PERFS_OFF_CPU_SUM_TIME || sample->time < length;
	struct span span = { is_sum ? sample->time : sample->time - length, sample->cpu,
			     SPAN_OFF_CPU, THREAD_BLOCKED, is_sum };

	TRY(tracker_emit_span(tracker, &wait, payloads->waits, length, &span));
	span.kind = SPAN_WALL;
	return tracker_emit_span(tracker, &wait, payloads->wall, length, &span);
}

static void warn_of_malformed(const struct tracker *tracker, const struct notifier *notifier)
{
	uint64_t count = payloads_of(tracker)->malformed;

	if (count)
		notify(notifier, NOTICE_WARNING,
		       "%s: skipped %" PRIu64 " samples of offcpu-time whose payload is cut short",
		       tracker->info->path, count);
}

const struct tracker_type off_cpu_payload_tracker = {
	.size = sizeof(struct off_cpu_payload_tracker),
	.start = start_payloads,
	.free = free_payloads,
	.wants_event = is_of_waits,
	.take_sample = take_wait,
	.warn = warn_of_malformed,
};
