#include "resolve/session.h"

#include "resolve/counters.h"
#include "resolve/pipeline.h"
#include "resolve/preloader.h"

/* In LOST_SAMPLES: a BPF filter dropped them on purpose. */
#define MISC_DROPPED_BY_FILTER (1 << 15)

struct session {
	struct session_options options;
	struct record_source *source;
	struct pool *pool;
	struct catalog *catalog;
	struct machine *machine;
	const struct recent_scenes *recent_scenes; /* the machine's */
	struct filter *filter;
	struct frame_store frames;
	struct counters counters;
	struct crew crew;
	struct pipeline pipeline;
	struct preloader preloader;
	uint64_t lost_samples, lost_records;
};

struct error *session_create(struct record_source *source, const struct session_options *options,
			     struct session **result)
{
	AUTO(session_destroyp) struct session *session = TRY_ALLOC(calloc(1, sizeof(*session)));

	session->options = *options;
	/* A symbol filter may name an unknown address. */
	session->options.resolve.merges_unknown &= !options->filter.symbols;
	session->source = source;
	session->frames.options = &session->options.resolve;
	TRY(filter_create(&options->filter, source->info, &session->filter));
	TRY(pool_create(options->jobs, &session->pool));
	TRY(catalog_create(&options->search, options->notifier, session->pool, &session->catalog));
	TRY(machine_create(session->catalog, source->info, &session->machine));
	session->recent_scenes = machine_recent_scenes(session->machine);
	TRY(crew_init(&session->crew, pool_jobs(session->pool), &session->frames,
		      source->info->arch));
	session->crew.filter = session->filter;
	TRY(pipeline_init(&session->pipeline, session->pool, &session->crew));
	/* It cannot tell which samples a filter will let through. */
	if (!session->filter && pool_jobs(session->pool) > 1)
		session->preloader = (struct preloader){ session->pool, &session->options.resolve };
	*result = TAKE(session);
	return NULL;
}

void session_destroy(struct session *session)
{
	if (!session)
		return;
	pipeline_free(&session->pipeline);
	preloader_free(&session->preloader);
	crew_free(&session->crew);
	counters_free(&session->counters);
	frame_store_free(&session->frames);
	filter_destroy(session->filter);
	machine_destroy(session->machine);
	catalog_destroy(session->catalog);
	pool_destroy(session->pool);
	free(session);
}

static struct error *take_readings(struct session *session, struct batch_item item)
{
	const struct event *event = item.record.event;
	struct sample sample;

	/* The worker counts it as malformed. */
	if (!sample_decode(&item.record, &sample))
		return pipeline_add(&session->pipeline, &item);

	for (size_t i = 0; i < sample.counter_count; i++) {
		struct sample_counter reading = sample_counter(event, &sample, i);

		item.counted_event = recording_event_by_id(session->source->info, reading.id);
		TRY(counters_advance(&session->counters, event, sample.tid, reading,
				     &item.increase));
		if (item.counted_event && item.increase)
			TRY(pipeline_add(&session->pipeline, &item));
	}
	return NULL;
}

static bool reads_counters(const struct event *event)
{
	return (event->attr.sample_type & PERF_SAMPLE_READ) &&
	       (event->attr.read_format & PERF_FORMAT_ID);
}

static struct error *take_sample(struct session *session, const struct record *record)
{
	struct scene *scene = recent_scene_of(session->recent_scenes, record);

	if (unlikely(!scene))
		TRY(machine_scene_of_sample(session->machine, record, &scene));
	if (unlikely(preloader_wants_next(&session->preloader))) {
		TRY(preloader_consider(&session->preloader, record, scene));
		if (session->preloader.kernel_load)
			session->pipeline.kernel_load = TAKE(session->preloader.kernel_load);
	}
	if (unlikely(reads_counters(record->event)))
		return take_readings(session, (struct batch_item){ *record, scene });
	return pipeline_add_sample(&session->pipeline, record, scene);
}

static void count_losses(struct session *session, const struct record *record)
{
	struct lost_record lost;

	if (record->type == RECORD_LOST && record_decode_lost(record, &lost))
		session->lost_records += lost.count;
	if (record->type == RECORD_LOST_SAMPLES && !(record->misc & MISC_DROPPED_BY_FILTER) &&
	    record_decode_lost(record, &lost))
		session->lost_samples += lost.count;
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

static struct error *take_side_band(struct session *session, struct batch_item item)
{
	const struct record *record = &item.record;

	if (record_changes_objects(record)) {
		TRY(pipeline_drain(&session->pipeline));
		preloader_stop(&session->preloader);
	}
	TRY(machine_apply(session->machine, record));
	count_losses(session, record);
	if (!session->crew.consumer->record || record->type >= RECORD_HEADER_ATTR)
		return NULL;

	struct record_origin origin = thread_of(record);

	TRY(machine_scene(session->machine, origin.pid, origin.tid, &item.scene));
	return pipeline_add(&session->pipeline, &item);
}

static struct error *take_all(struct session *session)
{
	struct record_source *source = session->source;
	struct record records[64];

	for (;;) {
		struct error *error = source->next(source, records);

		/* What was read before a failure is still shown. */
		if (error || !records->data)
			return error_first(error, pipeline_drain(&session->pipeline));

		size_t more = source->more
				      ? source->more(source, records + 1, ARRAY_SIZE(records) - 1)
				      : 0;

		for (const struct record *record = records; record <= records + more; record++) {
			if (likely(record->type == RECORD_SAMPLE))
				TRY(take_sample(session, record));
			else
				TRY(take_side_band(session, (struct batch_item){ *record }));
		}
	}
}

struct error *session_run(struct session *session, struct consumer *consumer)
{
	session->crew.consumer = consumer;

	struct error *error = take_all(session);

	if (error)
		pipeline_abandon(&session->pipeline);
	preloader_stop(&session->preloader);
	return error;
}

struct error *session_frame_at(struct session *session, const struct scene *scene,
			       enum cpu_mode mode, struct runtime_addr address, uint64_t time,
			       const struct frame **frame)
{
	struct location location;
	struct frame_set *set;
	struct place place;

	TRY(scene_locate(scene, mode, address, &location));
	TRY(frame_store_set(&session->frames, location.object, location.mode, ADDRESS_ASKED, &set));
	TRY(frame_set_place(set, location.offset, time, &place));
	return frame_store_get(&session->frames, set, place, frame);
}

struct error *session_frame_in(struct session *session, struct object *object, struct place place,
			       const struct frame **frame)
{
	enum cpu_mode mode = object_is_in_kernel(object) ? MODE_KERNEL : MODE_USER;
	struct frame_set *set;

	if (object->system->guest_pid != HOST_PID)
		mode = mode == MODE_KERNEL ? MODE_GUEST_KERNEL : MODE_GUEST_USER;
	TRY(frame_store_set(&session->frames, object, mode, ADDRESS_ASKED, &set));
	return frame_store_get(&session->frames, set, place, frame);
}

const struct session_options *session_options(const struct session *session)
{
	return &session->options;
}

const struct recording_info *session_info(const struct session *session)
{
	return session->source->info;
}

struct catalog *session_catalog(const struct session *session)
{
	return session->catalog;
}

struct machine *session_machine(const struct session *session)
{
	return session->machine;
}

unsigned session_jobs(const struct session *session)
{
	return pool_jobs(session->pool);
}

struct session_totals session_totals(const struct session *session)
{
	struct session_totals sum = crew_totals(&session->crew);

	sum.lost_samples = session->lost_samples;
	sum.lost_records = session->lost_records;
	return sum;
}

size_t session_frame_count(struct session *session)
{
	LOCK(&session->frames.lock);
	return session->frames.frame_count;
}

size_t session_function_count(struct session *session)
{
	LOCK(&session->frames.lock);
	return session->frames.functions_by_id.count;
}

const struct function *session_function(struct session *session, uint32_t id)
{
	LOCK(&session->frames.lock);
	return session->frames.functions_by_id.items[id];
}
