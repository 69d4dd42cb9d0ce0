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
	struct filter *filter;
	struct frame_store frames;
	struct counters counters;
	VEC(struct worker_state) workers;
	struct pipeline pipeline;
	struct preloader preloader; /* without a pool if it is not used */
	uint64_t lost_samples, lost_records;
};

struct error *session_create(struct record_source *source, const struct session_options *options,
			     struct session **result)
{
	AUTO(session_destroyp) struct session *session = TRY_ALLOC(calloc(1, sizeof(*session)));

	session->options = *options;
	session->source = source;
	session->frames.options = &session->options.resolve;
	TRY(filter_create(&options->filter, source->info, &session->filter));
	TRY(pool_create(options->jobs, &session->pool));
	TRY(catalog_create(&options->search, options->notifier, session->pool, &session->catalog));
	TRY(machine_create(session->catalog, source->info, &session->machine));
	TRY(vec_resize(&session->workers, pool_jobs(session->pool)));
	vec_for_each(worker, &session->workers)
		TRY(resolver_init(&worker->resolver, &session->frames, source->info->arch));

	struct batch_context context = { .filter = session->filter,
					 .workers = session->workers.items };

	TRY(pipeline_init(&session->pipeline, session->pool, context));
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
	vec_for_each(worker, &session->workers)
		resolver_free(&worker->resolver);
	vec_free(&session->workers);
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

static struct error *take_sample(struct session *session, struct batch_item *item)
{
	const struct record *record = &item->record;
	const struct perf_event_attr *attr = &record->event->attr;
	struct record_origin origin = record_origin(record);

	item->counted_event = NULL;
	TRY(machine_expect(session->machine, cpu_mode_of(record->misc), origin.pid));
	TRY(machine_scene(session->machine, origin.pid, origin.tid, &item->scene));
	if (session->preloader.pool && preloader_wants_next(&session->preloader)) {
		TRY(preloader_consider(&session->preloader, record, item->scene));
		/* The kernel takes some 50 ms to write /proc/kallsyms. */
		if (session->preloader.kernel_load)
			session->pipeline.obstacle = TAKE(session->preloader.kernel_load);
	}
	if (unlikely((attr->sample_type & PERF_SAMPLE_READ) &&
		     (attr->read_format & PERF_FORMAT_ID)))
		return take_readings(session, *item);
	return pipeline_add(&session->pipeline, item);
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

static struct error *take_side_band(struct session *session, struct batch_item item)
{
	const struct record *record = &item.record;

	if (record_changes_objects(record)) {
		TRY(pipeline_drain(&session->pipeline));
		preloader_stop(&session->preloader);
	}
	TRY(machine_apply(session->machine, record));
	count_losses(session, record);
	if (!session->pipeline.context.consumer->record || record->type >= RECORD_HEADER_ATTR)
		return NULL;

	struct record_origin origin = record_origin(record);

	TRY(machine_scene(session->machine, origin.pid, origin.tid, &item.scene));
	return pipeline_add(&session->pipeline, &item);
}

static struct error *take_all(struct session *session)
{
	for (;;) {
		struct batch_item *item = pipeline_draft(&session->pipeline);
		struct error *error = session->source->next(session->source, &item->record);

		/* What was read before a failure is still shown. */
		if (unlikely(error || !item->record.data))
			return error_first(error, pipeline_drain(&session->pipeline));
		if (likely(item->record.type == RECORD_SAMPLE))
			TRY(take_sample(session, item));
		else
			TRY(take_side_band(session, (struct batch_item){ item->record }));
	}
}

struct error *session_run(struct session *session, struct consumer *consumer)
{
	session->pipeline.context.consumer = consumer;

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
	struct frame_key key;

	TRY(scene_locate(scene, mode, address, &location));
	TRY(frame_key_at(&location, time, ADDRESS_EXACT, &key));
	return frame_store_get(&session->frames, &key, frame);
}

struct error *session_frame_in(struct session *session, struct object *object, struct place place,
			       const struct frame **frame)
{
	enum cpu_mode mode = object_is_in_kernel(object) ? MODE_KERNEL : MODE_USER;

	if (object->system->guest_pid != HOST_PID)
		mode = mode == MODE_KERNEL ? MODE_GUEST_KERNEL : MODE_GUEST_USER;
	return frame_store_get(&session->frames, &(struct frame_key){ object, place, mode }, frame);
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
	struct session_totals sum = { .lost_samples = session->lost_samples,
				      .lost_records = session->lost_records };

	vec_for_each(worker, &session->workers) {
		sum.samples += worker->totals.samples;
		sum.unresolved += worker->totals.unresolved;
		sum.malformed_samples += worker->totals.malformed_samples;
		for (size_t end = 0; end < STACK_END_COUNT; end++)
			sum.stack_ends[end] += worker->totals.stack_ends[end];
	}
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
	return session->frames.function_count;
}
