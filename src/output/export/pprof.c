/* pprof's profile.proto. Each event has two values in every sample: its count and its period. */
#include "base/clock.h"
#include "output/export/export.h"
#include "output/export/pprof_tables.h"
#include "output/export/protobuf.h"
#include "profile/drawn_stack.h"
#include "recording/wall_clock.h"

enum {
	MAX_EVENTS = 256, /* since the size of the file is that of samples times events */
};

enum value_type_field {
	VALUE_TYPE = 1,
	VALUE_UNIT,
};

enum sample_field {
	SAMPLE_LOCATIONS = 1,
	SAMPLE_VALUES,
	SAMPLE_LABEL,
};

enum label_field {
	TAG_KEY = 1,
	TAG_STRING,
	TAG_NUMBER,
};

struct writer {
	struct pprof_tables tables;
	struct event_set events;
	VEC(struct profile *) profiles;
	VEC(const struct merged_event *) columns;
	struct table labels; /* from a thread to the `struct bytes` of its encoded labels */
	struct text scratch;
};

static void writer_free(struct writer *writer)
{
	pprof_tables_free(&writer->tables);
	event_set_free(&writer->events);
	vec_for_each(profile, &writer->profiles)
		profile_destroyp(profile);
	vec_free(&writer->profiles);
	vec_free(&writer->columns);
	table_free(&writer->labels);
	text_free(&writer->scratch);
}

static struct error *collect(struct writer *writer, struct session *session)
{
	const struct merged_event *event;

	TRY(vec_push(&writer->profiles, NULL));
	TRY(profile_collect(session, &(struct profile_options){ 0 }, vec_last(&writer->profiles)));
	vec_for_each(row, &(*vec_last(&writer->profiles))->rows)
		TRY(event_set_count(&writer->events, session_info(session), row->context->event,
				    row->weight, &event));
	return NULL;
}

static struct error *choose_columns(struct writer *writer, const char *name)
{
	const struct merged_event *chosen;

	TRY(event_set_choose(&writer->events, name, &chosen));
	vec_for_each(event, &writer->events.list)
		if (name ? *event == chosen : (*event)->total.samples > 0)
			TRY(vec_push(&writer->columns, *event));
	if (writer->columns.count > MAX_EVENTS)
		return error_new(ERROR_LIMIT,
				 "%zu events are too many for pprof; pick one with --event",
				 writer->columns.count);
	return NULL;
}

static struct error *put_value_type(struct pprof_tables *tables, enum profile_field field,
				    const char *type, const char *unit)
{
	uint64_t type_index, unit_index;

	TRY(pprof_string(tables, type, &type_index));
	TRY(pprof_string(tables, unit, &unit_index));

	size_t begun = protobuf_begin(&tables->profile, field);

	protobuf_number(&tables->profile, VALUE_TYPE, type_index);
	protobuf_number(&tables->profile, VALUE_UNIT, unit_index);
	protobuf_end(&tables->profile, begun);
	return NULL;
}

/* A lone clock has the types of a Go CPU profile, by which fleet stores recognize one. */
static struct error *put_sample_types(struct writer *writer, const struct merged_event *event)
{
	bool is_alone = writer->columns.count == 1, is_clock = event_is_clock(event->first);
	const char *type = is_alone && is_clock ? "cpu" : event->name;
	const char *unit = is_clock ? "nanoseconds" : "count", *count_type = "samples";
	struct pprof_tables *tables = &writer->tables;
	uint64_t type_index;

	if (!is_alone)
		count_type = TRY_ALLOC(arena_printf(&tables->arena, "%s_samples", event->name));
	TRY(put_value_type(tables, PROFILE_SAMPLE_TYPE, count_type, "count"));
	TRY(put_value_type(tables, PROFILE_SAMPLE_TYPE, type, unit));
	if (event != writer->columns.items[0])
		return NULL;

	TRY(put_value_type(tables, PROFILE_PERIOD_TYPE, type, unit));
	TRY(pprof_string(tables, type, &type_index));
	protobuf_number(&tables->profile, PROFILE_DEFAULT_SAMPLE_TYPE, type_index);
	protobuf_number(&tables->profile, PROFILE_PERIOD,
			event->total.period / event->total.samples);
	return NULL;
}

/* Sample times count from boot. Without a reference, they ended when the file was written. */
static void put_times(struct writer *writer)
{
	uint64_t start = 0, duration = 0;

	vec_for_each(profile, &writer->profiles) {
		const struct recording_info *info = session_info((*profile)->session);
		uint64_t last = info->last_sample_time;
		uint64_t end = (last ? recording_time_of_day(info, last) : 0)
				       ?: (uint64_t)info->written.tv_sec * NS_PER_SECOND;
		uint64_t length = last - MIN(info->first_sample_time, last);

		if (end > length && (!start || end - length < start))
			start = end - length;
		duration = MAX(duration, length);
	}
	protobuf_number(&writer->tables.profile, PROFILE_TIME, start);
	protobuf_number(&writer->tables.profile, PROFILE_DURATION, duration);
}

/* A label has a string or else a number. */
static struct error *put_label(struct writer *writer, const char *key, const char *string,
			       int32_t number)
{
	uint64_t key_index, string_index;

	TRY(pprof_string(&writer->tables, key, &key_index));
	TRY(pprof_string(&writer->tables, string, &string_index));

	size_t begun = protobuf_begin(&writer->scratch, SAMPLE_LABEL);

	protobuf_number(&writer->scratch, TAG_KEY, key_index);
	protobuf_number(&writer->scratch, TAG_STRING, string_index);
	protobuf_number(&writer->scratch, TAG_NUMBER, (uint64_t)(int64_t)number);
	protobuf_end(&writer->scratch, begun);
	return text_error(&writer->scratch);
}

static struct error *find_labels(struct writer *writer, struct session *session,
				 const struct thread_name *thread, struct bytes **labels)
{
	const char *host = session_info(session)->hostname;
	struct arena *arena = &writer->tables.arena;
	struct text *encoded = &writer->scratch;

	*labels = table_get(&writer->labels, (uintptr_t)thread);
	if (*labels)
		return NULL;

	encoded->size = 0;
	if (host)
		TRY(put_label(writer, "host", host, 0));
	TRY(put_label(writer, "process", thread->program->comm, 0));
	TRY(put_label(writer, "thread", thread->comm, 0));
	TRY(put_label(writer, "pid", NULL, thread->pid));
	TRY(put_label(writer, "tid", NULL, thread->tid));

	*labels = TRY_ALLOC(arena_new(arena, struct bytes));
	(*labels)->data = TRY_ALLOC(arena_copy(arena, encoded->data, encoded->size));
	(*labels)->size = encoded->size;
	return table_add(&writer->labels, (uintptr_t)thread, *labels);
}

static struct error *put_sample(struct writer *writer, struct session *session,
				const struct profile_row *row, const struct merged_event *event)
{
	struct text *sample = &writer->scratch, *profile = &writer->tables.profile;
	struct drawn_stack stack = drawn_stack_of(row->stack);
	struct bytes *labels;

	TRY(find_labels(writer, session, row->context->thread, &labels));
	sample->size = 0;

	size_t begun = protobuf_begin(sample, SAMPLE_LOCATIONS);

	for (size_t i = 0; i < stack.depth; i++) {
		const struct frame *frame = drawn_stack_frame(&stack, i);
		uint64_t location;

		if (frame != frame->physical)
			continue;
		TRY(pprof_location(&writer->tables, frame, &location));
		text_put_uleb128(sample, location);
	}
	protobuf_end(sample, begun);

	begun = protobuf_begin(sample, SAMPLE_VALUES);
	vec_for_each(column, &writer->columns) {
		text_put_uleb128(sample, *column == event ? row->weight.samples : 0);
		text_put_uleb128(sample, *column == event ? row->weight.period : 0);
	}
	protobuf_end(sample, begun);

	begun = protobuf_begin(profile, PROFILE_SAMPLE);
	text_put(profile, sample->data, sample->size);
	text_put(profile, labels->data, labels->size);
	protobuf_end(profile, begun);
	return text_error(sample);
}

static struct error *write_samples(struct writer *writer, const struct profile *profile,
				   struct sink *sink)
{
	vec_for_each(row, &profile->rows) {
		const struct merged_event *event =
			event_set_match(&writer->events, row->context->event);

		if (writer->columns.count > 1 || event == writer->columns.items[0])
			TRY(put_sample(writer, profile->session, row, event));
		TRY(text_flush_if_full(&writer->tables.profile, sink));
	}
	return NULL;
}

static struct error *write_pprof(const struct export_request *request, struct sink *sink)
{
	static const struct builds by_name;
	AUTO(writer_free) struct writer writer = { .events.wanted = request->event };
	uint64_t empty;

	for (size_t i = 0; i < request->session_count; i++)
		TRY(collect(&writer, request->sessions[i]));
	TRY(choose_columns(&writer, request->event));

	TRY(pprof_string(&writer.tables, "", &empty));
	vec_for_each(event, &writer.columns)
		TRY(put_sample_types(&writer, *event));
	put_times(&writer);
	/* Several recordings are merged by name, whatever their builds. */
	writer.tables.builds =
		request->session_count > 1 ? &by_name : &writer.profiles.items[0]->builds;
	vec_for_each(profile, &writer.profiles)
		TRY(write_samples(&writer, *profile, sink));
	TRY(pprof_put_mappings(&writer.tables));
	return text_flush(&writer.tables.profile, sink);
}

const struct export_format pprof_format = {
	.name = "pprof",
	.has_lines = true,
	.is_gzipped = true,
	.write = write_pprof,
};
