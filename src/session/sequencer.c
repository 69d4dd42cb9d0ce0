#include "session/sequencer.h"

enum {
	RECORDS_AT_ONCE = 64
};

/* In LOST_SAMPLES: a BPF filter dropped them on purpose. */
#define MISC_DROPPED_BY_FILTER (1 << 15)

struct error *sequencer_init(struct sequencer *sequencer, struct record_source *source,
			     struct machine *machine, struct pool *pool,
			     const struct workers *workers)
{
	sequencer->source = source;
	sequencer->machine = machine;
	sequencer->recent_contexts = machine_recent_contexts(machine);
	return pipeline_init(&sequencer->pipeline, pool, workers);
}

void sequencer_free(struct sequencer *sequencer)
{
	pipeline_free(&sequencer->pipeline);
	preloader_free(&sequencer->preloader);
	counters_free(&sequencer->counters);
}

static struct error *take_readings(struct sequencer *sequencer, struct batch_item item)
{
	const struct event *event = item.record.event;
	struct sample sample;

	/* The worker counts it as malformed. */
	if (!sample_decode(&item.record, &sample))
		return pipeline_add(&sequencer->pipeline, &item);

	for (size_t i = 0; i < sample.counter_count; i++) {
		struct sample_counter reading = sample_counter(event, &sample, i);

		item.counted_event = recording_event_by_id(sequencer->source->info, reading.id);
		TRY(counters_advance(&sequencer->counters, event, item.context->thread->life,
				     reading, &item.increase));
		if (item.counted_event && item.increase)
			TRY(pipeline_add(&sequencer->pipeline, &item));
	}
	return NULL;
}

static bool reads_counters(const struct event *event)
{
	return (event->attr.sample_type & PERF_SAMPLE_READ) &&
	       (event->attr.read_format & PERF_FORMAT_ID);
}

/* Since perf 6.16 the thread, length and stack of such a wait are only in its raw payload. */
static bool is_off_cpu_payload(const struct event *event)
{
	return event->attr.config == PERF_COUNT_SW_BPF_OUTPUT &&
	       event->attr.sample_type & PERF_SAMPLE_RAW && streq(event->name, "offcpu-time");
}

static struct error *take_sample(struct sequencer *sequencer, const struct record *record)
{
	struct thread_context *context = recent_context_of(sequencer->recent_contexts, record);

	if (unlikely(is_off_cpu_payload(record->event))) {
		sequencer->off_cpu_samples++;
		return NULL;
	}
	if (unlikely(!context))
		TRY(machine_context_of_sample(sequencer->machine, record, &context));
	if (unlikely(preloader_wants_next(&sequencer->preloader))) {
		TRY(preloader_consider(&sequencer->preloader, record, context));
		if (sequencer->preloader.kernel_load)
			sequencer->pipeline.kernel_load = TAKE(sequencer->preloader.kernel_load);
	}
	if (unlikely(reads_counters(record->event)))
		return take_readings(sequencer, (struct batch_item){ *record, context });
	return pipeline_add_sample(&sequencer->pipeline, record, context);
}

static void count_losses(struct sequencer *sequencer, const struct record *record)
{
	struct lost_record lost;

	if (record->type == RECORD_LOST && record_decode_lost(record, &lost))
		sequencer->lost_records += lost.count;
	if (record->type == RECORD_LOST_SAMPLES && !(record->misc & MISC_DROPPED_BY_FILTER) &&
	    record_decode_lost(record, &lost))
		sequencer->lost_samples += lost.count;
}

/* In the records that perf makes up for what was there before, only the body names a thread. */
static struct sample_id thread_of(const struct record *record)
{
	struct sample_id ids = record_sample_id(record);
	struct mmap_record mmap;
	struct comm_record comm;
	struct task_record task;

	if (ids.tid || record->time)
		return ids;
	if (record->type == RECORD_COMM && record_decode_comm(record, &comm))
		return (struct sample_id){ .pid = comm.pid, .tid = comm.tid };
	if (record->type == RECORD_FORK && record_decode_task(record, &task))
		return (struct sample_id){ .pid = task.pid, .tid = task.tid };
	if ((record->type == RECORD_MMAP || record->type == RECORD_MMAP2) &&
	    record_decode_mmap(record, &mmap))
		return (struct sample_id){ .pid = mmap.pid, .tid = mmap.tid };
	return ids;
}

static struct error *take_side_band(struct sequencer *sequencer, struct batch_item item)
{
	const struct record *record = &item.record;

	if (record_changes_objects(record)) {
		TRY(pipeline_drain(&sequencer->pipeline));
		preloader_stop(&sequencer->preloader);
	}
	TRY(machine_apply(sequencer->machine, record));
	count_losses(sequencer, record);
	if (!sequencer->pipeline.workers->consumer->record || record_is_from_tool(record))
		return NULL;

	struct sample_id ids = thread_of(record);

	TRY(machine_context(sequencer->machine, ids.pid, ids.tid, &item.context));
	return pipeline_add(&sequencer->pipeline, &item);
}

static struct error *take_all(struct sequencer *sequencer)
{
	struct record_source *source = sequencer->source;
	struct record records[RECORDS_AT_ONCE];

	for (;;) {
		struct error *error = source->next(source, records);

		/* What was read before a failure is still shown. */
		if (error || !records->data)
			return error_first(error, pipeline_drain(&sequencer->pipeline));

		size_t more = source->more
				      ? source->more(source, records + 1, ARRAY_SIZE(records) - 1)
				      : 0;

		for (const struct record *record = records; record <= records + more; record++) {
			if (likely(record->type == RECORD_SAMPLE))
				TRY(take_sample(sequencer, record));
			else
				TRY(take_side_band(sequencer, (struct batch_item){ *record }));
		}
	}
}

struct error *sequencer_run(struct sequencer *sequencer)
{
	struct error *error = take_all(sequencer);

	if (error)
		pipeline_abandon(&sequencer->pipeline);
	preloader_stop(&sequencer->preloader);
	return error;
}
