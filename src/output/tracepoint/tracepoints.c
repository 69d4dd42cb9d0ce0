#include "output/tracepoint/tracepoints.h"

#include <errno.h>
#include <event-parse.h>
#include <trace-seq.h>

#include "base/limits.h"
#include "object/names.h"
#include "output/tracepoint/screen.h"
#include "recording/tracing_data.h"

/* A handle changes as it prints, so each worker has its own. */
struct formatter {
	struct tep_handle *handle;
	struct trace_seq line;
	uint8_t *payload; /* zeroed beyond the current one */

	/* For name_pointer(). */
	struct session *session;
	const struct resolved_sample *sample;
	struct module_name module;
	struct error *error;
};

struct tracepoints {
	VEC(struct formatter) formatters;
};

static char *name_pointer(void *context, unsigned long long *address, char **module)
{
	struct formatter *formatter = context;
	const struct resolved_sample *sample = formatter->sample;
	const struct frame *frame;

	if (formatter->error)
		return NULL;
	formatter->error = session_frame_at(formatter->session, sample->context, MODE_KERNEL,
					    RUNTIME_ADDR(*address), sample->sample->time, &frame);
	if (formatter->error || !frame->function->is_named)
		return NULL;

	*address -= frame->function_offset;
	*module = NULL;
	if (frame_object(frame)->identity.kind == OBJECT_MODULE) {
		formatter->module = module_name_of(frame_object(frame)->name);
		*module = formatter->module.text;
	}
	return (char *)frame->function->name;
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
		/* It takes off both quotes and a last \n, and looks for the latter regardless. */
		string.size = 0;
		text_printf(&string, "\"%.*s", (int)(line.size - 2), line.data + 1);
		text_puts(&string, ends_with(text_string(&string), "\\n") ? "\"" : "\\n\"");

		const char *quoted = text_string(&string);

		if (string.failed || tep_register_print_string(handle, quoted, address) != 0)
			return error_no_memory();
	}
	return NULL;
}

static struct error *load_format(struct tep_handle *handle, struct slice format)
{
	AUTO(text_free) struct text copy = { 0 };
	enum screening screening = screen_format(format, &copy);
	struct tep_event *event = NULL;

	TRY(text_error(&copy));
	errno = 0;
	/* With no system, ftrace's bprint cannot bring in formats from among the strings. */
	if (screening != SCREENED_OUT)
		tep_parse_format(handle, &event, copy.data, copy.size, "");
	/* This prints it field by field, as perf does any format that it cannot parse. */
	if (event && screening == SCREENED_FIELDS)
		event->flags |= (int)TEP_EVENT_FL_FAILED;
	return error_if_starved();
}

static struct error *load_formats(struct tep_handle *handle, const struct tracing_data *tracing)
{
	tep_set_file_bigendian(handle, tracing->is_big_endian ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	tep_set_long_size(handle, tracing->long_size == 4 ? 4 : 8);
	tep_set_flag(handle, TEP_NSEC_OUTPUT);
	vec_for_each(format, &tracing->formats)
		TRY(load_format(handle, format->text));
	return load_strings(handle, tracing->printk_formats);
}

static struct error *formatter_init(struct formatter *formatter, struct session *session,
				    const struct tracing_data *tracing)
{
	formatter->session = session;
	formatter->payload = TRY_ALLOC(calloc(1, TRACEPOINT_REACH));
	formatter->handle = TRY_ALLOC(tep_alloc());
	trace_seq_init(&formatter->line);
	if (tep_set_function_resolver(formatter->handle, name_pointer, formatter) != 0)
		return error_no_memory();
	return load_formats(formatter->handle, tracing);
}

struct error *tracepoints_create(struct session *session, struct tracepoints **result)
{
	AUTO(tracepoints_destroyp)
	struct tracepoints *tracepoints = TRY_ALLOC(calloc(1, sizeof(*tracepoints)));
	AUTO(tracing_data_free) struct tracing_data tracing = { 0 };

	TRY(tracing_data_parse(session_info(session)->tracing_data, &tracing));
	if (tracing.formats.count > LIMIT_TRACEPOINTS)
		return error_new(ERROR_LIMIT, "%s: more than %d tracepoint formats",
				 session_info(session)->path, LIMIT_TRACEPOINTS);
	/* The parser of formats keeps its state in globals, so no worker may run it. */
	TRY(vec_resize(&tracepoints->formatters,
		       tracing.formats.count ? session_jobs(session) : 0));
	vec_for_each(formatter, &tracepoints->formatters)
		TRY(formatter_init(formatter, session, &tracing));
	*result = TAKE(tracepoints);
	return NULL;
}

void tracepoints_destroy(struct tracepoints *tracepoints)
{
	if (!tracepoints)
		return;
	vec_for_each(formatter, &tracepoints->formatters) {
		if (formatter->handle) {
			trace_seq_destroy(&formatter->line);
			tep_free(formatter->handle);
		}
		free(formatter->payload);
	}
	vec_free(&tracepoints->formatters);
	free(tracepoints);
}

static bool is_bad_cpu_mask(const struct tep_format_field *field, const struct tep_record *record)
{
	if (!(field->flags & TEP_FIELD_IS_DYNAMIC) ||
	    !strstr(field->type, TRACEPOINT_CPU_MASK_TYPE))
		return false;

	unsigned long long where = tep_read_number(
		field->event->tep, (const uint8_t *)record->data + field->offset, field->size);
	int offset = (uint16_t)where, length = (uint16_t)(where >> 16);

	return !length || offset + length > record->size;
}

static bool fields_fit(const struct tep_format_field *field, const struct tep_record *record)
{
	for (; field; field = field->next)
		if (field->offset + field->size > record->size || is_bad_cpu_mask(field, record))
			return false;
	return true;
}

struct error *tracepoints_format(struct tracepoints *tracepoints, const struct worker *worker,
				 const struct resolved_sample *sample, struct text *text)
{
	const struct perf_event_attr *attr = &sample->record->event->attr;
	struct bytes raw = sample->sample->raw;

	if (!tracepoints->formatters.count || attr->type != PERF_TYPE_TRACEPOINT || !raw.size ||
	    sample->event != sample->record->event)
		return NULL;

	struct formatter *formatter = &tracepoints->formatters.items[worker->number];
	struct tep_event *event = tep_find_event(formatter->handle, (int)attr->config);
	struct tep_record record = {
		.data = formatter->payload,
		.size = (int)raw.size,
		.cpu = (int)sample->sample->cpu,
	};
	struct trace_seq *line = &formatter->line;

	formatter->sample = sample;
	memcpy(formatter->payload, raw.data, raw.size);
	trace_seq_reset(line);
	errno = 0;
	/* The payload names its format too, and that is the one it is printed in. */
	if (event && event == tep_find_event_by_record(formatter->handle, &record) &&
	    fields_fit(event->format.fields, &record) &&
	    fields_fit(event->format.common_fields, &record))
		tep_print_event(formatter->handle, line, &record, "%s", TEP_PRINT_INFO);
	else
		trace_seq_puts(line, "[the payload does not fit any recorded format]");
	memset(formatter->payload, 0, raw.size);
	TRY(TAKE(formatter->error));
	TRY(line->state == TRACE_SEQ__GOOD ? error_if_starved() : error_no_memory());

	while (line->len && line->buffer[line->len - 1] == '\n')
		line->len--;
	text_put_safe_bytes(text, line->buffer, line->len);
	return NULL;
}
