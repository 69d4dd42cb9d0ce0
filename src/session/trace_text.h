/* The text of a session's tracepoint samples, with kernel addresses named as they were recorded. */
#pragma once

#include "recording/tracepoint_printer.h"
#include "session/session.h"

struct trace_text;

MUST_CHECK struct error *trace_text_create(struct session *session, struct trace_text **trace);
void trace_text_destroy(struct trace_text *trace);
DEFINE_AUTO(trace_text_destroy, struct trace_text)

/* Returns NULL if the recording has no format for the event. */
const struct tracepoint_format *trace_text_format_of(const struct trace_text *trace,
						     const struct event *event);

/*
 * Appends one printable line with no newline, or nothing if the sample has no tracepoint payload.
 * Consumers may call it from all workers at once.
 */
MUST_CHECK struct error *trace_text_put(struct trace_text *trace, const struct worker *worker,
					const struct resolved_sample *sample, struct text *text);
/* Acts as trace_text_put(), but with tracepoint_print_fields(). */
MUST_CHECK struct error *trace_text_print_fields(struct trace_text *trace,
						 const struct worker *worker,
						 const struct resolved_sample *sample,
						 struct tracepoint_field_sink *sink);
