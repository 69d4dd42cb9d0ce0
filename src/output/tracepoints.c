#include "output/tracepoints.h"

#include <event-parse.h>
#include <trace-seq.h>

#include "object/names.h"
#include "recording/tracing_data.h"

/* libtraceevent believes the 16-bit offset and length of a dynamic field, so all they reach is
 * ours. */
#define PAYLOAD_ROOM (256 * KIB)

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

	if (!formatter->error)
		formatter->error =
			session_frame_at(formatter->session, sample->scene, MODE_KERNEL,
					 RUNTIME_ADDR(*address), sample->sample->time, &frame);
	else
		return NULL;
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

static struct error *load_formats(struct tep_handle *handle, const struct tracing_data *tracing)
{
	struct slice strings = tracing->printk_formats;
	AUTO_FREE char *terminated =
		TRY_ALLOC(strndup(strings.size ? strings.data : "", strings.size));

	tep_set_file_bigendian(handle, tracing->is_big_endian ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	tep_set_long_size(handle, tracing->long_size);
	tep_set_flag(handle, TEP_NSEC_OUTPUT);
	tep_parse_printk_formats(handle, terminated);
	/* An event whose format does not parse is printed field by field, or not at all. */
	vec_for_each(format, &tracing->formats)
		tep_parse_event(handle, format->text.data, format->text.size, format->system);
	return NULL;
}

static struct error *formatter_init(struct formatter *formatter, struct session *session,
				    const struct tracing_data *tracing)
{
	formatter->session = session;
	formatter->payload = TRY_ALLOC(calloc(1, PAYLOAD_ROOM));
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

static bool fields_fit(const struct tep_format_field *field, size_t size)
{
	for (; field; field = field->next)
		if (field->offset < 0 || field->size < 0 ||
		    (size_t)field->offset + (size_t)field->size > size)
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
	struct tep_record record = { .data = formatter->payload,
				     .size = (int)raw.size,
				     .cpu = (int)sample->sample->cpu };
	struct trace_seq *line = &formatter->line;

	if (!event || !fields_fit(event->format.fields, raw.size) ||
	    !fields_fit(event->format.common_fields, raw.size)) {
		text_puts(text, "[the payload does not fit any recorded format]");
		return NULL;
	}
	formatter->sample = sample;
	memcpy(formatter->payload, raw.data, raw.size);
	trace_seq_reset(line);
	tep_print_event(formatter->handle, line, &record, "%s", TEP_PRINT_INFO);
	memset(formatter->payload, 0, raw.size);
	if (line->state != TRACE_SEQ__GOOD)
		return error_first(TAKE(formatter->error), error_no_memory());

	while (line->len && line->buffer[line->len - 1] == '\n')
		line->len--;
	text_put_safe_bytes(text, line->buffer, line->len);
	return TAKE(formatter->error);
}
