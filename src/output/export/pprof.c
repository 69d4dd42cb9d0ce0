/* Writes pprof's profile.proto. Each event has two values in every sample: count and period. */
#include "base/pieces.h"
#include "output/export/export.h"
#include "output/export/pprof_tables.h"
#include "output/export/protobuf.h"
#include "profile/drawn_stack.h"

enum {
	MAX_EVENTS = 256, /* the file's size is proportional to samples times events */
	ROWS_PER_PIECE = 2048,
	PPROF_ROWS_AHEAD = 8,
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
	const struct merged_recording *recording;
	const struct profile *profile;
	VEC(struct bytes) labels; /* encoded, by the id of a row's context */
	struct arena label_arena;
};

static void writer_free(struct pprof_writer *writer)
{
	pprof_tables_free(&writer->tables);
	vec_free(&writer->columns);
	vec_free(&writer->labels);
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

static struct error *encode_labels(struct pprof_writer *writer, const struct row_context *context)
{
	const struct thread_name *thread = context->thread;
	struct text *encoded = &writer->scratch;

	encoded->size = 0;
	if (context->state != THREAD_UNSTATED)
		TRY(put_label(writer, "state", thread_state_name(context->state), 0));
	if (writer->recording->hostname)
		TRY(put_label(writer, "host", writer->recording->hostname, 0));
	TRY(put_label(writer, "process", thread->program->comm, 0));
	TRY(put_label(writer, "thread", thread->comm, 0));
	TRY(put_label(writer, "pid", NULL, thread->pid));
	TRY(put_label(writer, "tid", NULL, thread->tid));
	writer->labels.items[context->id] = (struct bytes){
		TRY_ALLOC(arena_copy(&writer->label_arena, encoded->data, encoded->size)),
		encoded->size
	};
	return NULL;
}

/* Returns NULL for a row of an event that has no column. */
static const struct merged_event *column_of(const struct pprof_writer *writer,
					    const struct profile_row *row)
{
	const struct merged_event *event = writer->recording->events[row->context->event->index];

	return writer->columns.count > 1 || event == writer->columns.items[0] ? event : NULL;
}

/* Writes all that the samples refer to, which is numbered in the order of first use. */
static struct error *write_tables(struct pprof_writer *writer)
{
	const struct profile *profile = writer->profile;
	AUTO(vec_free) VEC(bool) is_known = { 0 }; /* by stack id */

	TRY(vec_resize(&is_known, stack_set_id_limit(&profile->store.stacks)));
	vec_for_each(row, &profile->rows) {
		if (vec_last(&profile->rows) - row >= PPROF_ROWS_AHEAD)
			prefetch(row[PPROF_ROWS_AHEAD].stack);
		if (!column_of(writer, row))
			continue;
		if (!writer->labels.items[row->context->id].size)
			TRY(encode_labels(writer, row->context));
		if (is_known.items[row->stack->id])
			continue;
		is_known.items[row->stack->id] = true;

		struct drawn_stack stack = drawn_stack_of(profile, row->stack);

		for (size_t i = 0; i < stack.depth; i++)
			if (!writer->tables.locations.items[drawn_stack_frame_id(&stack, i)])
				TRY(pprof_add_location(&writer->tables,
						       drawn_stack_frame(&stack, i)));
		TRY(text_flush_if_full(&writer->tables.profile, writer->sink));
	}
	return text_flush(&writer->tables.profile, writer->sink);
}

static void put_sample(const struct pprof_writer *writer, const struct profile_row *row,
		       const struct merged_event *event, struct text *out)
{
	struct drawn_stack stack = drawn_stack_of(writer->profile, row->stack);
	struct bytes labels = writer->labels.items[row->context->id];
	size_t sample = protobuf_begin(out, PROFILE_SAMPLE);
	size_t begun = protobuf_begin(out, SAMPLE_LOCATIONS);

	for (size_t i = 0; i < stack.depth; i++) {
		uint64_t location = writer->tables.locations.items[drawn_stack_frame_id(&stack, i)];

		if (location != INLINED_LOCATION)
			text_put_uleb128(out, location);
	}
	protobuf_end(out, begun);

	begun = protobuf_begin(out, SAMPLE_VALUES);
	vec_for_each(column, &writer->columns) {
		text_put_uleb128(out, *column == event ? row->weight.samples : 0);
		text_put_uleb128(out, *column == event ? row->weight.period : 0);
	}
	protobuf_end(out, begun);
	text_put(out, labels.data, labels.size);
	protobuf_end(out, sample);
}

static struct error *put_samples(void *context, struct piece *piece)
{
	const struct pprof_writer *writer = context;

	for (size_t i = piece->first; i < piece->end; i++) {
		const struct profile_row *row = &writer->profile->rows.items[i];
		const struct merged_event *event = column_of(writer, row);

		if (event)
			put_sample(writer, row, event, &piece->text);
		TRY(piece_flush_if_full(piece));
	}
	return NULL;
}

static struct error *write_samples(struct profile_visitor *visitor, size_t index,
				   const struct profile *profile)
{
	struct pprof_writer *writer = container_of(visitor, struct pprof_writer, visitor);

	writer->recording = &writer->merged->recordings.items[index];
	writer->profile = profile;
	writer->labels.count = 0;
	arena_free(&writer->label_arena);
	TRY(vec_resize(&writer->labels, profile->store.contexts.count));
	/* Several recordings are merged by name, whatever their builds. */
	TRY(pprof_begin_recording(&writer->tables, profile, writer->merged->recordings.count == 1));
	TRY(write_tables(writer));
	return pieces_write(
		profile->pool,
		(struct pieces){ profile->rows.count, ROWS_PER_PIECE, put_samples, writer },
		writer->sink);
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
