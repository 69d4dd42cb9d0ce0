/* Tracepoint payloads as the kernel would print them, with its pointers named as recorded. */
#pragma once

#include "session/session.h"

struct tracepoints;

MUST_CHECK struct error *tracepoints_create(struct session *session,
					    struct tracepoints **tracepoints);
void tracepoints_destroy(struct tracepoints *tracepoints);
DEFINE_AUTO(tracepoints_destroy, struct tracepoints)

/* Appends one printable line, with no newline; or nothing if the sample is no tracepoint's. */
MUST_CHECK struct error *tracepoints_format(struct tracepoints *tracepoints,
					    const struct worker *worker,
					    const struct resolved_sample *sample,
					    struct text *text);
