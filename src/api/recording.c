/* The samples of a recording or an archive, one at a time. */
#include "api/error.h"
#include "api/fields.h"
#include "api/frame.h"
#include "api/labels.h"
#include "api/settings.h"
#include "archive/archive.h"
#include "base/limits.h"
#include "session/blame.h"

SAME_VALUE(PSYM_MODE_UNKNOWN, MODE_UNKNOWN);
SAME_VALUE(PSYM_MODE_KERNEL, MODE_KERNEL);
SAME_VALUE(PSYM_MODE_USER, MODE_USER);
SAME_VALUE(PSYM_MODE_HYPERVISOR, MODE_HYPERVISOR);
SAME_VALUE(PSYM_MODE_GUEST_KERNEL, MODE_GUEST_KERNEL);
SAME_VALUE(PSYM_MODE_GUEST_USER, MODE_GUEST_USER);

SAME_VALUE(PSYM_STATE_NONE, THREAD_UNSTATED);
SAME_VALUE(PSYM_STATE_RUNNING, THREAD_RUNNING);
SAME_VALUE(PSYM_STATE_RUNNABLE, THREAD_RUNNABLE);
SAME_VALUE(PSYM_STATE_SLEEPING, THREAD_SLEEPING);
SAME_VALUE(PSYM_STATE_UNINTERRUPTIBLE, THREAD_UNINTERRUPTIBLE);
SAME_VALUE(PSYM_STATE_STOPPED, THREAD_STOPPED);
SAME_VALUE(PSYM_STATE_BLOCKED, THREAD_BLOCKED);
SAME_VALUE(PSYM_STATE_OFF_CPU, THREAD_OFF_CPU);
SAME_VALUE(PSYM_STATE_IDLE, THREAD_IDLE);

struct psym_recording {
	struct api_settings settings;
	struct stored_recording stored;
	struct session *session;

	struct consumer consumer;
	bool (*visit)(void *context, const struct psym_sample *sample); /* NULL until it is read */
	void *context;
	VEC(struct api_frame) frames; /* the current sample's leaf, then its stack */
	struct api_fields fields;
	struct api_labels labels;
};

DEFINE_AUTO(psym_recording_close, struct psym_recording)

static struct error *add_frame(struct psym_recording *recording, const struct frame *frame,
			       struct runtime_addr address, uint64_t time)
{
	const struct function *function = frame->function;
	struct api_frame added = {
		.shown = { .address = address.value,
			   .link_address = frame->has_link ? frame->link.value : 0,
			   .mode = (enum psym_mode)function->mode,
			   .function = function->is_named ? function->name : NULL,
			   .file = frame->file,
			   .line = frame->line,
			   .is_inlined = function->is_inlined },
		.time = time,
	};

	api_frame_locate(&added, function->object, frame->place,
			 &frame->physical->function->symbol);
	return vec_push(&recording->frames, added);
}

static struct error *take_sample(struct consumer *consumer, const struct worker *worker,
				 const struct resolved_sample *resolved)
{
	struct psym_recording *recording = container_of(consumer, struct psym_recording, consumer);
	const struct sample *recorded = resolved->sample;
	const struct frame *leaf = resolved->leaf;
	struct runtime_addr ip = resolved->hidden_leaf ? resolved->ip->address : recorded->ip;
	struct api_labels *labels = &recording->labels;

	if (labels->list.count)
		TRY(api_labels_read(labels, recording->session, worker, resolved));
	recording->frames.count = 0;
	for (size_t i = 0; i < leaf->inlined_count; i++)
		TRY(add_frame(recording, &leaf->inlined[i], ip, recorded->time));
	TRY(add_frame(recording, leaf, ip, recorded->time));
	for (size_t i = 0; i < resolved->depth; i++)
		TRY(add_frame(recording, resolved->stack[i].frame, resolved->stack[i].address,
			      recorded->time));

	struct api_frame *frames = recording->frames.items;
	size_t leaf_count = leaf->inlined_count + 1;
	struct waker waker = waker_of(resolved->span);
	struct api_sample sample = { .resolved = resolved, .fields = &recording->fields };

	sample.shown = (struct psym_sample){
		.size = sizeof(sample.shown),
		.event = resolved->event->name,
		.comm = resolved->thread->comm,
		.time = resolved->span ? resolved->record->time : recorded->time,
		.period = resolved->period,
		.pid = recorded->pid,
		.tid = recorded->tid,
		.cpu = (int32_t)recorded->cpu,
		.stack_is_cut = stack_was_cut(resolved->stack_end),
		.frame = api_frames_link(frames, leaf_count),
		.stack = api_frames_link(frames + leaf_count, resolved->depth),
		.state = resolved->span ? (enum psym_state)resolved->span->state : PSYM_STATE_NONE,
		.waker_tid = waker.tid,
		.waker = waker.name,
		.label_count = labels->list.count,
		.label_keys = labels->names.items,
		.labels = labels->values.items,
	};

	bool goes_on = recording->visit(recording->context, &sample.shown);

	TRY(TAKE(recording->fields.error));
	return goes_on ? NULL : error_new(ERROR_STOPPED, "stopped");
}

static struct error *open_recording(const char *path, const struct psym_options *options,
				    struct psym_recording **result)
{
	AUTO(psym_recording_closep)
	struct psym_recording *recording = TRY_ALLOC(calloc(1, sizeof(*recording)));
	struct api_settings *settings = &recording->settings;
	struct session_options *session = &settings->session;

	TRY(settings_init(settings, options));
	path = TRY_ALLOC(arena_strdup(&settings->strings, path));
	TRY(stored_recording_open(
		path, &(struct reader_options){ session->notifier, session->search.may_map },
		&recording->stored));
	session->search.interposer = archive_reader_interposer(recording->stored.answers);

	struct record_source *source = reader_source(recording->stored.reader);

	recording->fields.info = source->info;
	if (settings->labels)
		TRY(api_labels_init(&recording->labels, settings->labels, source->info, session));
	TRY(session_create(source, session, &recording->session));
	recording->consumer = (struct consumer){ .sample = take_sample, .order = IN_SERIES };
	*result = TAKE(recording);
	return NULL;
}

struct psym_error *psym_recording_open(const char *path, const struct psym_options *options,
				       struct psym_recording **recording)
{
	return public_error(open_recording(path, options, recording));
}

struct psym_error *psym_recording_each_sample(struct psym_recording *recording,
					      bool (*visit)(void *, const struct psym_sample *),
					      void *context)
{
	if (recording->visit)
		return public_error(error_new(ERROR_USAGE, "%s: open it again to read it again",
					      session_info(recording->session)->path));
	recording->visit = visit;
	recording->context = context;

	struct error *error = session_run(recording->session, &recording->consumer);

	if (error && error->code != ERROR_STOPPED)
		return public_error(error);
	error_free(error);
	session_warn(recording->session);
	return NULL;
}

void psym_recording_close(struct psym_recording *recording)
{
	if (!recording)
		return;
	api_labels_free(&recording->labels);
	api_fields_free(&recording->fields);
	session_destroy(recording->session);
	stored_recording_close(&recording->stored);
	settings_free(&recording->settings);
	vec_free(&recording->frames);
	free(recording);
}

SAME_VALUE(PSYM_FIELD_INTEGER, TRACEPOINT_INTEGER);
SAME_VALUE(PSYM_FIELD_STRING, TRACEPOINT_STRING);
SAME_VALUE(PSYM_FIELD_ARRAY, TRACEPOINT_ARRAY);

enum {
	/* A span has the fields of its begin, and then those of its end. */
	FIELD_SOURCES = 2,
	FIELD_SLOTS = FIELD_SOURCES * LIMIT_TRACEPOINT_FIELDS,
};

struct api_field {
	struct psym_field shown;
	const struct tracepoint_field *declared;
	struct bytes payload;
	struct text string;
};

/* One hit of a tracepoint. */
struct field_source {
	struct api_fields *fields;
	const struct event *event;
	const struct tracepoint_format *format;
	struct bytes payload;
	bool is_end;
};

static struct error *load_formats(struct api_fields *fields)
{
	TRY(tracepoint_formats_parse(fields->info, &fields->formats));
	fields->slots = TRY_ALLOC(calloc(FIELD_SLOTS, sizeof(*fields->slots)));
	return NULL;
}

/* Returns false if the sample has no such record, or the record no fields. */
static bool find_source(const struct psym_sample *shown, bool is_end, struct field_source *source)
{
	const struct api_sample *sample = container_of(shown, const struct api_sample, shown);
	const struct span *span = sample->resolved->span;
	struct api_fields *fields = sample->fields;

	if (!fields->slots && !fields->error)
		fields->error = load_formats(fields);
	if (fields->error || (is_end && !(span && span->end_context)))
		return false;

	const struct record *record = is_end ? &span->end : sample->resolved->record;

	*source = (struct field_source){
		.fields = fields,
		.event = record->event,
		.format = tracepoint_format_of(&fields->formats, record->event),
		.payload = is_end ? record_payload(record) : resolved_payload(sample->resolved),
		.is_end = is_end,
	};
	return record->data && source->format;
}

/* Returns NULL if the payload does not hold the whole field. */
static const struct psym_field *decode_field(const struct field_source *source,
					     const struct tracepoint_field *declared)
{
	struct api_field *field = &source->fields->slots[source->is_end * LIMIT_TRACEPOINT_FIELDS +
							 (declared - source->format->fields)];
	struct bytes bytes;
	struct slice string;

	if (!source->payload.size || !tracepoint_read_bytes(declared, source->payload, &bytes))
		return NULL;
	field->declared = declared;
	field->payload = source->payload;
	field->shown = (struct psym_field){
		.size = sizeof(field->shown),
		.event = source->event->name,
		.name = declared->name,
		.kind = (enum psym_field_kind)declared->kind,
		.is_signed = declared->is_signed,
		.is_common = declared->is_common,
		.is_of_end = source->is_end,
		.bytes = bytes.data,
		.byte_count = bytes.size,
		.element_count = bytes.size / declared->element_size,
	};
	if (declared->kind == TRACEPOINT_INTEGER)
		field->shown.integer = psym_field_element(&field->shown, 0);
	if (declared->kind == TRACEPOINT_STRING &&
	    tracepoint_read_string(declared, source->payload, &string)) {
		field->string.size = 0;
		text_put_safe_bytes(&field->string, string.data, string.size);
		field->shown.string = text_string(&field->string);
		source->fields->error = text_error(&field->string);
	}
	return source->fields->error ? NULL : &field->shown;
}

/* "sched:sched_switch" may be written without its system. */
static bool names_event(struct slice name, const struct event *event)
{
	const char *colon = strchr(event->name, ':');

	return slice_is(name, event->name) || (colon && slice_is(name, colon + 1));
}

const struct psym_field *psym_sample_field(const struct psym_sample *sample, const char *name)
{
	const char *dot = strrchr(name, '.');
	struct field_source source;

	for (size_t i = 0; i < FIELD_SOURCES; i++) {
		if (!find_source(sample, i, &source) ||
		    (dot &&
		     !names_event((struct slice){ name, (size_t)(dot - name) }, source.event)))
			continue;

		const struct tracepoint_field *declared =
			tracepoint_find_field(source.format, slice_of(dot ? dot + 1 : name));

		if (declared)
			return decode_field(&source, declared);
	}
	return NULL;
}

void psym_sample_each_field(const struct psym_sample *sample,
			    bool (*visit)(void *, const struct psym_field *), void *context)
{
	struct field_source source;

	for (size_t i = 0; i < FIELD_SOURCES; i++) {
		if (!find_source(sample, i, &source))
			continue;
		for (size_t j = 0; j < source.format->field_count && !source.fields->error; j++) {
			const struct psym_field *field =
				decode_field(&source, &source.format->fields[j]);

			if (field && !visit(context, field))
				return;
		}
	}
}

uint64_t psym_field_element(const struct psym_field *shown, size_t index)
{
	const struct api_field *field = container_of(shown, const struct api_field, shown);
	uint64_t value;

	return tracepoint_read_element(field->declared, field->payload, index, &value) ? value : 0;
}

void api_fields_free(struct api_fields *fields)
{
	for (size_t i = 0; fields->slots && i < FIELD_SLOTS; i++)
		text_free(&fields->slots[i].string);
	free(fields->slots);
	tracepoint_formats_free(&fields->formats);
}

/*
 * A key that needs anything else is refused. Branches, a parent and slices of time are a table's,
 * and the last name of a thread is known only when the recording has ended.
 */
#define NEEDS_OF_LABELS                                                             \
	(KEY_NEEDS_LINES | KEY_NEEDS_ADDRESSES | KEY_NEEDS_CPU | KEY_NEEDS_STACKS | \
	 KEY_NEEDS_TYPES | KEY_NEEDS_DATA | KEY_NEEDS_CGROUPS)

/* What the keys of the table print where they know nothing. */
#define PLACEHOLDERS NO_VALUE " unknown [unknown] (unknown) ??:0 -001"

struct api_label {
	VEC(const struct sort_key *) keys; /* a field has one for each event that has it */
	bool is_field;
	struct text scratch;
};

static struct error *provide_for(const struct sort_key *key, struct resolve_options *resolve)
{
	if (key->needs & KEY_NEEDS_TRACE)
		return error_new(ERROR_UNSUPPORTED,
				 "labels: '%s' needs the kernel's text for a tracepoint; ask for "
				 "FIELD/raw",
				 key->name);
	if (key_is_metric(key) || key->needs & ~(unsigned)NEEDS_OF_LABELS)
		return error_new(ERROR_UNSUPPORTED, "labels: only a table has the key '%s'",
				 key->name);
	if (key->needs & KEY_NEEDS_LINES)
		resolve->lines = resolve->inlines = true;
	/* A junk address must not be taken for the caller. */
	if (key->needs & KEY_NEEDS_STACKS)
		resolve->broken_chains = BROKEN_CHAINS_TRIMMED;
	return NULL;
}

/* Joins a key to the label of its name, unless that comes before `first`. */
static struct error *add_to_label(struct api_labels *labels, size_t first,
				  const struct sort_key *key)
{
	size_t i = first;

	while (i < labels->names.count && !streq(labels->names.items[i], key->name))
		i++;
	if (i == labels->names.count) {
		TRY(vec_push(&labels->names, key->name));
		TRY(vec_push(&labels->list,
			     (struct api_label){ .is_field = key != sort_key_called(key->name) }));
	}
	return vec_push(&labels->list.items[i].keys, key);
}

struct error *api_labels_init(struct api_labels *labels, const char *list,
			      const struct recording_info *info, struct session_options *options)
{
	const struct key_names names = { "labels", &labels->field_keys };

	labels->field_keys = (struct field_keys){ info, selection_spans(&options->selection) };
	/* Each name is parsed alone, so that it keeps its place even if it repeats another. */
	for (struct slice rest = slice_of(list); rest.size;) {
		struct slice cut = slice_cut(&rest, ',');
		const char *name =
			TRY_ALLOC(arena_string(&labels->field_keys.arena, cut.data, cut.size));
		size_t first = labels->list.count;
		struct key_list keys = { 0 };

		TRY(key_list_parse(&keys, name, &names));
		for (size_t i = 0; i < keys.count; i++) {
			TRY(provide_for(keys.items[i], &options->resolve));
			TRY(add_to_label(labels, first, keys.items[i]));
		}
	}
	return vec_resize(&labels->values, labels->list.count);
}

void api_labels_free(struct api_labels *labels)
{
	vec_for_each(label, &labels->list) {
		vec_free(&label->keys);
		text_free(&label->scratch);
	}
	vec_free(&labels->list);
	vec_free(&labels->names);
	vec_free(&labels->values);
	field_keys_free(&labels->field_keys);
	syscall_names_free(&labels->syscalls);
}

static const struct sort_key *key_for_event(const struct api_label *label,
					    const struct event *event)
{
	vec_for_each(key, &label->keys)
		if (!(*key)->event_name || streq((*key)->event_name, event->name))
			return *key;
	return NULL;
}

/* Returns NULL if the label is a field that the sample lacks. */
static const struct sort_key *key_for_sample(const struct api_label *label,
					     const struct resolved_sample *sample)
{
	const struct sort_key *key = key_for_event(label, sample->record->event);
	const struct span *span = sample->span;

	return !key && span && span->end_context ? key_for_event(label, span->end.event) : key;
}

/* A field or the name of a thread may be any text, even that of a placeholder. */
static bool is_known(const struct api_label *label, const struct key_query *query,
		     const struct key_value *value)
{
	bool is_own_text = value->text == label->scratch.data;

	if (label->is_field)
		return is_own_text;
	if (value->text == query->sample->thread->comm ||
	    (is_own_text && query->key->source == KEY_OF_ROW))
		return true;
	if (value->function)
		return value->function->is_named;
	return *value->text && !slice_is_among(slice_of(value->text), PLACEHOLDERS);
}

static struct error *read_label(struct api_label *label, struct key_query *query, const char **text)
{
	struct key_value value = { NO_VALUE };

	*text = NULL;
	query->key = key_for_sample(label, query->sample);
	if (!query->key)
		return NULL;
	query->scratch = &label->scratch;
	label->scratch.size = 0;
	if (query->key->read)
		TRY(query->key->read(query, &value));
	else
		value = query->key->value(query);
	if (is_known(label, query, &value))
		*text = value.text;
	return text_error(&label->scratch);
}

struct error *api_labels_read(struct api_labels *labels, struct session *session,
			      const struct worker *worker, const struct resolved_sample *sample)
{
	/* Keys that are not of a sample ask about a row, so the sample is a row by itself. */
	const struct row_context context = {
		.event = sample->event,
		.thread = sample->thread,
		.cpu = sample->sample->cpu,
		.state = sample->span ? sample->span->state : THREAD_UNSTATED,
	};
	const struct row_stack stack = { .leaf = sample->leaf };
	const struct profile_row row = { { 1, sample->period }, &context, &stack };
	struct key_query query = {
		.style = &(struct key_style){ .builds = &labels->builds },
		.sample = sample,
		.session = session,
		.worker = worker,
		.lock_text = &labels->lock_text,
		.syscalls = &labels->syscalls,
		.subject = { &row, sample->leaf, .is_leaf = true },
	};

	for (size_t i = 0; i < labels->list.count; i++)
		TRY(read_label(&labels->list.items[i], &query, &labels->values.items[i]));
	return NULL;
}
