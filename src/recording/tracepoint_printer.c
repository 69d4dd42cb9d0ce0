#include "recording/tracepoint_printer.h"

#include <errno.h>
#include <event-parse.h>
#include <trace-seq.h>

#include "base/lock.h"
#include "recording/tracepoint/sanitize.h"

struct tracepoint_printer {
	const struct tracepoint_formats *formats;
	struct tep_handle *handle;
	struct trace_seq line;
	uint8_t *payload; /* TRACEPOINT_REACH bytes: the payload being printed, and then zeros */

	struct tracepoint_symbolizer *symbolizer; /* of the current call */
	struct error *symbolizer_error;
};

/* libtraceevent's parser keeps its state in globals, which all printers of the process share. */
static pthread_mutex_t parser_lock = PTHREAD_MUTEX_INITIALIZER;

static char *name_pointer(void *context, unsigned long long *address, char **module)
{
	struct tracepoint_printer *printer = context;
	struct tracepoint_symbol symbol = { 0 };

	if (printer->symbolizer && !printer->symbolizer_error)
		printer->symbolizer_error = printer->symbolizer->find(
			printer->symbolizer, RUNTIME_ADDR(*address), &symbol);
	*address -= symbol.offset;
	*module = (char *)symbol.module;
	return (char *)symbol.name;
}

/* Each line is `0xADDRESS : "STRING"`. libtraceevent's own parser reads outside short ones. */
static struct error *load_strings(struct tep_handle *handle, struct slice strings)
{
	struct line_scanner lines = line_scanner_over(strings.data, strings.size);
	AUTO(text_free) struct text string = { 0 };
	uint64_t address;

	for (struct slice line, colon; scan_line(&lines, &line);) {
		if (!scan_hex(&line, &address) || !scan_word(&line, &colon) || line.size < 2)
			continue;
		/* libtraceevent strips the quotes and a last \n, which it seeks in any string. */
		string.size = 0;
		text_printf(&string, "\"%.*s", (int)(line.size - 2), line.data + 1);
		text_puts(&string, ends_with(text_string(&string), "\\n") ? "\"" : "\\n\"");

		const char *quoted = text_string(&string);

		if (string.failed || tep_register_print_string(handle, quoted, address) != 0)
			return error_no_memory();
	}
	return NULL;
}

static struct error *load_format(struct tep_handle *handle, const struct tracepoint_format *format)
{
	AUTO(text_free) struct text copy = { 0 };
	bool has_print_format = tracepoint_sanitize(format, &copy);
	struct tep_event *event = NULL;

	TRY(text_error(&copy));

	LOCK(&parser_lock);
	errno = 0;
	/* With no system, ftrace's bprint cannot bring in formats from among the strings. */
	tep_parse_format(handle, &event, copy.data, copy.size, "");
	/* A failed event is printed field by field, as perf prints one that it cannot parse. */
	if (event && !has_print_format)
		event->flags |= (int)TEP_EVENT_FL_FAILED;
	return error_if_starved();
}

static struct error *load_formats(struct tep_handle *handle,
				  const struct tracepoint_formats *formats)
{
	const struct tracing_data *tracing = &formats->tracing;

	tep_set_file_bigendian(handle, tracing->is_big_endian ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	tep_set_long_size(handle, tracing->long_size);
	tep_set_flag(handle, TEP_NSEC_OUTPUT);
	vec_for_each(format, &formats->list)
		TRY(load_format(handle, *format));
	return load_strings(handle, tracing->printk_formats);
}

struct error *tracepoint_printer_create(const struct tracepoint_formats *formats,
					struct tracepoint_printer **result)
{
	AUTO(tracepoint_printer_destroyp)
	struct tracepoint_printer *printer = TRY_ALLOC(calloc(1, sizeof(*printer)));

	printer->formats = formats;
	printer->payload = TRY_ALLOC(calloc(1, TRACEPOINT_REACH));
	printer->handle = TRY_ALLOC(tep_alloc());
	trace_seq_init(&printer->line);
	if (tep_set_function_resolver(printer->handle, name_pointer, printer) != 0)
		return error_no_memory();
	TRY(load_formats(printer->handle, formats));
	*result = TAKE(printer);
	return NULL;
}

void tracepoint_printer_destroy(struct tracepoint_printer *printer)
{
	if (!printer)
		return;
	if (printer->handle) {
		trace_seq_destroy(&printer->line);
		tep_free(printer->handle);
	}
	free(printer->payload);
	free(printer);
}

static bool fields_fit(const struct tracepoint_format *format, struct bytes payload)
{
	for (size_t i = 0; i < format->field_count; i++) {
		const struct tracepoint_field *field = &format->fields[i];
		struct bytes mask;

		if ((size_t)field->offset + field->size > payload.size ||
		    (tracepoint_is_cpu_mask(field) &&
		     (!tracepoint_read_bytes(field, payload, &mask) || !mask.size)))
			return false;
	}
	return true;
}

/* Copies the payload into `record`, and returns its format, or NULL if it does not fit that. */
static struct tep_event *load_payload(struct tracepoint_printer *printer, const struct event *event,
				      const struct sample *sample, struct tep_record *record)
{
	const struct tracepoint_format *format = tracepoint_format_of(printer->formats, event);
	struct tep_event *loaded = format ? tep_find_event(printer->handle, format->id) : NULL;

	*record = (struct tep_record){
		.data = printer->payload,
		.size = (int)sample->raw.size,
		.cpu = (int)sample->cpu,
	};
	if (sample->raw.size)
		memcpy(printer->payload, sample->raw.data, sample->raw.size);
	trace_seq_reset(&printer->line);
	errno = 0;
	/* libtraceevent prints by the format that the payload names, which must be the event's. */
	return loaded && loaded == tep_find_event_by_record(printer->handle, record) &&
			       fields_fit(format, sample->raw)
		       ? loaded
		       : NULL;
}

static struct error *unload_payload(struct tracepoint_printer *printer, const struct sample *sample)
{
	memset(printer->payload, 0, sample->raw.size);
	TRY(TAKE(printer->symbolizer_error));
	return printer->line.state == TRACE_SEQ__GOOD ? error_if_starved() : error_no_memory();
}

struct error *tracepoint_print(struct tracepoint_printer *printer, const struct event *event,
			       const struct sample *sample,
			       struct tracepoint_symbolizer *symbolizer, struct text *text)
{
	struct trace_seq *line = &printer->line;
	struct tep_record record;

	printer->symbolizer = symbolizer;
	if (load_payload(printer, event, sample, &record))
		tep_print_event(printer->handle, line, &record, "%s", TEP_PRINT_INFO);
	else
		trace_seq_puts(line, "[the payload does not fit any recorded format]");
	TRY(unload_payload(printer, sample));

	while (line->len && line->buffer[line->len - 1] == '\n')
		line->len--;
	text_put_safe_bytes(text, line->buffer, line->len);
	return NULL;
}

/* libtraceevent reads past a string that lacks its NUL, and elsewhere if it is out of bounds. */
static bool print_field(struct trace_seq *value, const struct tracepoint_format *format,
			struct tep_format_field *loaded, const struct tep_record *record)
{
	const struct tracepoint_field *field =
		tracepoint_find_field(format, slice_of(loaded->name));
	struct bytes payload = { record->data, (size_t)record->size }, bytes;
	struct slice string;

	if (!field || !tracepoint_read_bytes(field, payload, &bytes))
		return false;
	trace_seq_reset(value);
	if (field->kind == TRACEPOINT_STRING && tracepoint_read_string(field, payload, &string))
		trace_seq_printf(value, "%.*s", SLICE_ARGS(string));
	else
		tep_print_field_content(value, record->data, record->size, loaded);
	trace_seq_terminate(value);
	return value->state == TRACE_SEQ__GOOD && errno != ENOMEM;
}

struct error *tracepoint_print_fields(struct tracepoint_printer *printer, const struct event *event,
				      const struct sample *sample,
				      struct tracepoint_field_sink *sink)
{
	const struct tracepoint_format *format = tracepoint_format_of(printer->formats, event);
	struct tep_record record;
	struct tep_event *loaded = load_payload(printer, event, sample, &record);

	printer->symbolizer = NULL;
	for (struct tep_format_field *field = loaded ? loaded->format.fields : NULL; field;
	     field = field->next)
		if (print_field(&printer->line, format, field, &record))
			sink->take(sink, field->name, printer->line.buffer);
	return unload_payload(printer, sample);
}
