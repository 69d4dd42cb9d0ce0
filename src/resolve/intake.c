#include "resolve/intake.h"

enum {
	RECORDS_AT_ONCE = 64
};

/* In LOST_SAMPLES: a BPF filter dropped them on purpose. */
#define MISC_DROPPED_BY_FILTER (1 << 15)

struct error *intake_init(struct intake *intake, struct record_source *source,
			  struct machine *machine, struct pool *pool, const struct crew *crew)
{
	intake->source = source;
	intake->machine = machine;
	intake->recent_scenes = machine_recent_scenes(machine);
	return pipeline_init(&intake->pipeline, pool, crew);
}

void intake_free(struct intake *intake)
{
	pipeline_free(&intake->pipeline);
	preloader_free(&intake->preloader);
	counters_free(&intake->counters);
}

static struct error *take_readings(struct intake *intake, struct batch_item item)
{
	const struct event *event = item.record.event;
	struct sample sample;

	/* The worker counts it as malformed. */
	if (!sample_decode(&item.record, &sample))
		return pipeline_add(&intake->pipeline, &item);

	for (size_t i = 0; i < sample.counter_count; i++) {
		struct sample_counter reading = sample_counter(event, &sample, i);

		item.counted_event = recording_event_by_id(intake->source->info, reading.id);
		TRY(counters_advance(&intake->counters, event, item.scene->thread->life, reading,
				     &item.increase));
		if (item.counted_event && item.increase)
			TRY(pipeline_add(&intake->pipeline, &item));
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

static struct error *take_sample(struct intake *intake, const struct record *record)
{
	struct scene *scene = recent_scene_of(intake->recent_scenes, record);

	if (unlikely(is_off_cpu_payload(record->event))) {
		intake->off_cpu_samples++;
		return NULL;
	}
	if (unlikely(!scene))
		TRY(machine_scene_of_sample(intake->machine, record, &scene));
	if (unlikely(preloader_wants_next(&intake->preloader))) {
		TRY(preloader_consider(&intake->preloader, record, scene));
		if (intake->preloader.kernel_load)
			intake->pipeline.kernel_load = TAKE(intake->preloader.kernel_load);
	}
	if (unlikely(reads_counters(record->event)))
		return take_readings(intake, (struct batch_item){ *record, scene });
	return pipeline_add_sample(&intake->pipeline, record, scene);
}

static void count_losses(struct intake *intake, const struct record *record)
{
	struct lost_record lost;

	if (record->type == RECORD_LOST && record_decode_lost(record, &lost))
		intake->lost_records += lost.count;
	if (record->type == RECORD_LOST_SAMPLES && !(record->misc & MISC_DROPPED_BY_FILTER) &&
	    record_decode_lost(record, &lost))
		intake->lost_samples += lost.count;
}

/* In the records that perf makes up for what was there before, only the body names a thread. */
static struct record_origin thread_of(const struct record *record)
{
	struct record_origin origin = record_origin(record);
	struct mmap_record mmap;
	struct comm_record comm;
	struct task_record task;

	if (origin.tid || record->time)
		return origin;
	if (record->type == RECORD_COMM && record_decode_comm(record, &comm))
		return (struct record_origin){ .pid = comm.pid, .tid = comm.tid };
	if (record->type == RECORD_FORK && record_decode_task(record, &task))
		return (struct record_origin){ .pid = task.pid, .tid = task.tid };
	if ((record->type == RECORD_MMAP || record->type == RECORD_MMAP2) &&
	    record_decode_mmap(record, &mmap))
		return (struct record_origin){ .pid = mmap.pid, .tid = mmap.tid };
	return origin;
}

static struct error *take_side_band(struct intake *intake, struct batch_item item)
{
	const struct record *record = &item.record;

	if (record_changes_objects(record)) {
		TRY(pipeline_drain(&intake->pipeline));
		preloader_stop(&intake->preloader);
	}
	TRY(machine_apply(intake->machine, record));
	count_losses(intake, record);
	if (!intake->pipeline.crew->consumer->record || record_is_from_tool(record))
		return NULL;

	struct record_origin origin = thread_of(record);

	TRY(machine_scene(intake->machine, origin.pid, origin.tid, &item.scene));
	return pipeline_add(&intake->pipeline, &item);
}

static struct error *take_all(struct intake *intake)
{
	struct record_source *source = intake->source;
	struct record records[RECORDS_AT_ONCE];

	for (;;) {
		struct error *error = source->next(source, records);

		/* What was read before a failure is still shown. */
		if (error || !records->data)
			return error_first(error, pipeline_drain(&intake->pipeline));

		size_t more = source->more
				      ? source->more(source, records + 1, ARRAY_SIZE(records) - 1)
				      : 0;

		for (const struct record *record = records; record <= records + more; record++) {
			if (likely(record->type == RECORD_SAMPLE))
				TRY(take_sample(intake, record));
			else
				TRY(take_side_band(intake, (struct batch_item){ *record }));
		}
	}
}

struct error *intake_run(struct intake *intake)
{
	struct error *error = take_all(intake);

	if (error)
		pipeline_abandon(&intake->pipeline);
	preloader_stop(&intake->preloader);
	return error;
}
