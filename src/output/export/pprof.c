/* Writes pprof's profile.proto. Each event has two values in every sample: count and period. */
#include "output/export/export.h"
#include "output/export/pprof_tables.h"
#include "output/export/protobuf.h"
#include "profile/drawn_stack.h"

enum {
	MAX_EVENTS = 256, /* the file's size is proportional to samples times events */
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

struct pprof_writer {
	struct profile_visitor visitor;
	const struct merged_profile *merged;
	struct sink *sink;
	struct pprof_tables tables;
	VEC(const struct merged_event *) columns;
	const struct merged_event *chosen; /* the column that a viewer opens with */
	struct text scratch;

	/* These are of the recording whose samples are being written. */
	const char *host;
	struct table labels; /* from a thread to the `struct bytes` of its encoded labels */
	struct arena label_arena;
};

static void writer_free(struct pprof_writer *writer)
{
	pprof_tables_free(&writer->tables);
	vec_free(&writer->columns);
	table_free(&writer->labels);
	arena_free(&writer->label_arena);
	text_free(&writer->scratch);
}

static struct error *choose_columns(struct pprof_writer *writer, const char *name)
{
	TRY(event_set_choose(&writer->merged->events, name, &writer->chosen));
	vec_for_each(event, &writer->merged->events.list)
		if (name ? *event == writer->chosen : (*event)->total.samples > 0)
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

/*
 * A profile of a single clock event gets the sample types of a Go CPU profile, since continuous
 * profiling services recognize CPU profiles by them.
 */
static struct error *put_sample_types(struct pprof_writer *writer, const struct merged_event *event)
{
	bool is_alone = writer->columns.count == 1, is_clock = event_is_clock(&event->first);
	const char *type =
		is_alone && is_clock && !event_is_of_spans(&event->first) ? "cpu" : event->name;
	const char *unit = is_clock ? "nanoseconds" : event->first.unit ?: "count", *count_type = "samples";
	struct pprof_tables *tables = &writer->tables;
	uint64_t type_index;

	if (!is_alone)
		count_type = TRY_ALLOC(arena_printf(&tables->arena, "%s_samples", event->name));
	TRY(put_value_type(tables, PROFILE_SAMPLE_TYPE, count_type, "count"));
	TRY(put_value_type(tables, PROFILE_SAMPLE_TYPE, type, unit));
	if (event != writer->chosen)
		return NULL;

	TRY(put_value_type(tables, PROFILE_PERIOD_TYPE, type, unit));
	TRY(pprof_string(tables, type, &type_index));
	protobuf_number(&tables->profile, PROFILE_DEFAULT_SAMPLE_TYPE, type_index);
	protobuf_number(&tables->profile, PROFILE_PERIOD,
			event->total.period / event->total.samples);
	return NULL;
}

/* Writes the earliest start and the longest duration among the recordings. */
static void put_times(struct pprof_writer *writer)
{
	uint64_t start = 0, duration = 0;

	vec_for_each(recording, &writer->merged->recordings) {
		if (recording->start && (!start || recording->start < start))
			start = recording->start;
		duration = MAX(duration, recording->duration);
	}
	protobuf_number(&writer->tables.profile, PROFILE_TIME, start);
	protobuf_number(&writer->tables.profile, PROFILE_DURATION, duration);
}

/* Encodes a pprof label, whose value is `string`, or `number` if `string` is NULL. */
static struct error *put_label(struct pprof_writer *writer, const char *key, const char *string,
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

static struct error *find_labels(struct pprof_writer *writer, const struct thread_name *thread,
				 struct bytes **labels)
{
	struct arena *arena = &writer->label_arena;
	struct text *encoded = &writer->scratch;

	*labels = table_get(&writer->labels, (uintptr_t)thread);
	if (*labels)
		return NULL;

	encoded->size = 0;
	if (writer->host)
		TRY(put_label(writer, "host", writer->host, 0));
	TRY(put_label(writer, "process", thread->program->comm, 0));
	TRY(put_label(writer, "thread", thread->comm, 0));
	TRY(put_label(writer, "pid", NULL, thread->pid));
	TRY(put_label(writer, "tid", NULL, thread->tid));

	*labels = TRY_ALLOC(arena_new(arena, struct bytes));
	(*labels)->data = TRY_ALLOC(arena_copy(arena, encoded->data, encoded->size));
	(*labels)->size = encoded->size;
	return table_add(&writer->labels, (uintptr_t)thread, *labels);
}

static struct error *put_sample(struct pprof_writer *writer, const struct profile_row *row,
				const struct merged_event *event)
{
	struct text *sample = &writer->scratch, *profile = &writer->tables.profile;
	struct drawn_stack stack = drawn_stack_of(row->stack);
	struct bytes *labels;

	TRY(find_labels(writer, row->context->thread, &labels));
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

	if (row->context->state != THREAD_UNSTATED)
		TRY(put_label(writer, "state", thread_state_name(row->context->state), 0));

	begun = protobuf_begin(profile, PROFILE_SAMPLE);
	text_put(profile, sample->data, sample->size);
	text_put(profile, labels->data, labels->size);
	protobuf_end(profile, begun);
	return text_error(sample);
}

static struct error *write_samples(struct profile_visitor *visitor, size_t index,
				   const struct profile *profile)
{
	struct pprof_writer *writer = container_of(visitor, struct pprof_writer, visitor);
	const struct merged_recording *recording = &writer->merged->recordings.items[index];

	writer->host = recording->hostname;
	table_free(&writer->labels);
	arena_free(&writer->label_arena);
	/* Several recordings are merged by name, whatever their builds. */
	TRY(pprof_begin_recording(&writer->tables, profile, writer->merged->recordings.count == 1));
	vec_for_each(row, &profile->rows) {
		const struct merged_event *event = recording->events[row->context->event->index];

		if (writer->columns.count > 1 || event == writer->columns.items[0])
			TRY(put_sample(writer, row, event));
		TRY(text_flush_if_full(&writer->tables.profile, writer->sink));
	}
	return NULL;
}

/*
 * No sample of one recording adds to another's, since their labels and addresses differ. So each
 * recording is written as it is read, and memory does not grow with the number of recordings.
 */
static struct error *write_pprof(const struct export_request *request, struct sink *sink)
{
	const struct merged_profile *merged = request->merged;
	AUTO(writer_free) struct pprof_writer writer = { { write_samples }, merged, sink };
	uint64_t empty;

	TRY(choose_columns(&writer, request->event));
	TRY(pprof_string(&writer.tables, "", &empty));
	vec_for_each(event, &writer.columns)
		TRY(put_sample_types(&writer, *event));
	put_times(&writer);
	TRY(merged->source->revisit(merged->source, &writer.visitor));
	TRY(pprof_put_mappings(&writer.tables));
	return text_flush(&writer.tables.profile, sink);
}

const struct export_format pprof_format = {
	.name = "pprof",
	.has_lines = true,
	.is_gzipped = true,
	.is_streamed = true,
	.write = write_pprof,
};
