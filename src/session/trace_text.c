#include "session/trace_text.h"

#include "object/names.h"

struct trace_text {
	struct session *session;
	struct tracepoint_formats formats;
	VEC(struct tracepoint_printer *) printers; /* by worker; each is made on first use */
};

struct sample_symbolizer {
	struct tracepoint_symbolizer symbolizer;
	struct session *session;
	const struct resolved_sample *sample;
	struct module_name module;
};

static struct error *find_symbol(struct tracepoint_symbolizer *symbolizer,
				 struct runtime_addr address, struct tracepoint_symbol *symbol)
{
	struct sample_symbolizer *self =
		container_of(symbolizer, struct sample_symbolizer, symbolizer);
	const struct frame *frame;

	TRY(session_frame_at(self->session, self->sample->context, MODE_KERNEL, address,
			     self->sample->sample->time, &frame));
	if (!frame->function->is_named)
		return NULL;
	symbol->name = frame->function->name;
	symbol->offset = frame->function_offset;
	if (frame_object(frame)->identity.kind == OBJECT_MODULE) {
		self->module = module_name_of(frame_object(frame)->name);
		symbol->module = self->module.text;
	}
	return NULL;
}

struct error *trace_text_create(struct session *session, struct trace_text **result)
{
	AUTO(trace_text_destroyp) struct trace_text *trace = TRY_ALLOC(calloc(1, sizeof(*trace)));

	trace->session = session;
	TRY(tracepoint_formats_parse(session_info(session), &trace->formats));
	TRY(vec_resize(&trace->printers, session_jobs(session)));
	*result = TAKE(trace);
	return NULL;
}

void trace_text_destroy(struct trace_text *trace)
{
	if (!trace)
		return;
	vec_for_each(printer, &trace->printers)
		tracepoint_printer_destroy(*printer);
	vec_free(&trace->printers);
	tracepoint_formats_free(&trace->formats);
	free(trace);
}

const struct tracepoint_format *trace_text_format_of(const struct trace_text *trace,
						     const struct event *event)
{
	return tracepoint_format_of(&trace->formats, event);
}

/* Yields the worker's printer, or NULL if the sample has no tracepoint payload. */
static struct error *find_printer(struct trace_text *trace, const struct worker *worker,
				  const struct resolved_sample *sample,
				  struct tracepoint_printer **printer)
{
	struct tracepoint_printer **own = &trace->printers.items[worker->number];

	*printer = NULL;
	if (!trace->formats.tracing.files.count || !resolved_payload(sample).size ||
	    sample->record->event->attr.type != PERF_TYPE_TRACEPOINT)
		return NULL;
	if (!*own)
		TRY(tracepoint_printer_create(&trace->formats, own));
	*printer = *own;
	return NULL;
}

struct error *trace_text_put(struct trace_text *trace, const struct worker *worker,
			     const struct resolved_sample *sample, struct text *text)
{
	struct sample_symbolizer symbols = { { find_symbol }, trace->session, sample };
	struct tracepoint_printer *printer;

	TRY(find_printer(trace, worker, sample, &printer));
	return printer ? tracepoint_print(printer, sample->record->event, sample->sample,
					  &symbols.symbolizer, text)
		       : NULL;
}

struct error *trace_text_print_fields(struct trace_text *trace, const struct worker *worker,
				      const struct resolved_sample *sample,
				      struct tracepoint_field_sink *sink)
{
	struct tracepoint_printer *printer;

	TRY(find_printer(trace, worker, sample, &printer));
	return printer ? tracepoint_print_fields(printer, sample->record->event, sample->sample,
						 sink)
		       : NULL;
}
