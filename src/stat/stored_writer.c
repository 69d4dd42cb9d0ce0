#include "record/provenance.h"
#include "recording/feature_encoding.h"
#include "stat/stored.h"

#define WORD sizeof(uint64_t)

/* Writes `body` as a record, and empties it. */
static struct error *put_record(struct readings_writer *writer, uint32_t type, struct text *body)
{
	AUTO(text_free) struct text record = { 0 };
	size_t size = (size_t)align_up(body->size, WORD);

	if (size > RECORD_MAX_SIZE - RECORD_HEADER_SIZE)
		return error_new(ERROR_LIMIT, "%s: a recording cannot list so many threads or CPUs",
				 writer->destination.name);
	put_record_header(&record, type, 0, size);
	put_padded(&record, body->data, body->size, WORD);
	body->size = 0;
	TRY(text_error(body));
	TRY(text_error(&record));
	return recording_writer_put(writer->writer, record.data, record.size);
}

static void put_u16(struct text *out, uint16_t value)
{
	text_put(out, &value, sizeof(value));
}

static void put_cpus(struct text *out, const struct number_set *cpus)
{
	put_u16(out, STORED_CPU_LIST);
	put_u16(out, (uint16_t)cpus->list.count);
	vec_for_each(cpu, &cpus->list)
		put_u16(out, (uint16_t)*cpu);
}

static uint64_t id_of(size_t event)
{
	return event + 1;
}

static struct error *put_update(struct readings_writer *writer, size_t event,
				enum stored_update kind, const void *data, size_t size)
{
	AUTO(text_free) struct text body = { 0 };

	put_u64(&body, kind);
	put_u64(&body, id_of(event));
	text_put(&body, data, size);
	return put_record(writer, RECORD_EVENT_UPDATE, &body);
}

static struct error *describe_event(struct readings_writer *writer, size_t index)
{
	const struct counted_event *event = &writer->readings->events.items[index];
	const struct event_measure *measure = &event->measure;
	AUTO(text_free) struct text cpus = { 0 };

	if (measure->unit[0])
		TRY(put_update(writer, index, STORED_UNIT, measure->unit,
			       strlen(measure->unit) + 1));
	if (measure->scale > 0)
		TRY(put_update(writer, index, STORED_SCALE, &measure->scale,
			       sizeof(measure->scale)));
	if (is_any_cpu(&event->cpus) || !event->cpus.list.count ||
	    (!event->is_uncore && event->cpus.list.count == writer->readings->cpus.list.count))
		return NULL;
	put_cpus(&cpus, &event->cpus);
	TRY(text_error(&cpus));
	return put_update(writer, index, STORED_CPUS, cpus.data, cpus.size);
}

static uint64_t number_of_places(enum place_kind kind)
{
	static const enum place_kind kinds[] = STORED_PLACE_KINDS;

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (kinds[i] == kind)
			return i;
	return number_of_places(PLACE_WHOLE);
}

static struct error *describe_target(struct readings_writer *writer,
				     struct stored_settings settings)
{
	const uint64_t terms[][2] = {
		{ STORED_PLACES, number_of_places(settings.places) },
		{ STORED_INTERVAL, settings.interval_ms },
		{ STORED_SCALING, !settings.is_raw },
	};
	AUTO(text_free) struct text body = { 0 };

	put_u64(&body, writer->readings->threads.count);
	vec_for_each(thread, &writer->readings->threads) {
		put_u64(&body, (uint64_t)(int64_t)thread->id);
		text_put(&body, thread->name, sizeof(thread->name));
	}
	TRY(put_record(writer, RECORD_THREAD_MAP, &body));
	put_cpus(&body, &writer->readings->cpus);
	TRY(put_record(writer, RECORD_CPU_MAP, &body));
	put_u64(&body, ARRAY_SIZE(terms));
	text_put(&body, terms, sizeof(terms));
	return put_record(writer, RECORD_STAT_CONFIG, &body);
}

static struct error *describe_recording(const struct stat_readings *readings,
					struct recording_info *info)
{
	vec_for_each(counted, &readings->events) {
		struct perf_event_attr attr = counted->attr;
		struct event *event;

		/* perf would look for a tracepoint's format, which only its samples need. */
		if (attr.type == PERF_TYPE_TRACEPOINT) {
			attr.type = PERF_TYPE_SOFTWARE;
			attr.config = PERF_COUNT_SW_DUMMY;
		}
		attr.sample_type = PERF_SAMPLE_IDENTIFIER;
		TRY(recording_add_event(info, &attr, counted->name, &event));
		TRY(recording_add_event_id(info, event, id_of(event->index)));
		event->leader = info->events.items[counted->leader];
	}
	TRY(recording_describe_provenance(info));
	TRY(cpu_topology_store(&readings->topology, info));
	return recording_set_feature(info, FEATURE_STAT, (struct bytes){ (const uint8_t *)"" });
}

struct error *readings_writer_open(const char *path, struct stop_request *stop,
				   const struct stat_readings *readings,
				   struct stored_settings settings, struct readings_writer *writer)
{
	struct destination *to = &writer->destination;

	*writer = (struct readings_writer){ readings };
	TRY(describe_recording(readings, &writer->info));
	TRY(destination_open(path, false, stop, to));

	struct recording_writer_options options = { to->fd, to->name, to->is_stream,
						    .sink = to->is_stream ? &to->stream.sink
									  : NULL };

	TRY(recording_writer_create(&options, &writer->info, &writer->writer));
	for (size_t i = 0; i < readings->events.count; i++)
		TRY(describe_event(writer, i));
	return describe_target(writer, settings);
}

struct error *readings_writer_put(struct readings_writer *writer, uint64_t time, bool is_final)
{
	const struct stat_readings *readings = writer->readings;
	AUTO(text_free) struct text body = { 0 };

	vec_for_each(counter, &readings->counters) {
		struct stat_reading reading = counter->reading;

		if (counter->is_unreadable)
			reading = (struct stat_reading){ 0 };
		put_u64(&body, id_of(counter->event));
		put_u32(&body, (uint32_t)counter->cpu);
		put_u32(&body, counter->thread);
		text_put(&body, &reading, sizeof(reading));
		TRY(put_record(writer, RECORD_STAT, &body));
	}
	put_u64(&body, is_final);
	put_u64(&body, time);
	TRY(put_record(writer, RECORD_STAT_ROUND, &body));
	TRY(recording_writer_flush(writer->writer));
	return destination_publish(&writer->destination);
}

struct error *readings_writer_finish(struct readings_writer *writer)
{
	return recording_writer_finish(writer->writer);
}

void readings_writer_close(struct readings_writer *writer)
{
	if (writer->writer)
		recording_writer_destroy(writer->writer);
	destination_close(&writer->destination);
	recording_info_free(&writer->info);
}
