#include "api/fields.h"

#include "api/error.h"
#include "base/limits.h"
#include "base/text.h"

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
