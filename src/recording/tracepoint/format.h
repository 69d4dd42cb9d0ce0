/* The parser of a tracepoint's `format` file. */
#pragma once

#include "recording/tracepoint.h"

/* Allocates the format in `arena`. Sets `*format` to NULL if the file is damaged or too large. */
MUST_CHECK struct error *tracepoint_format_parse(const struct tracing_data *tracing,
						 const struct format_file *file,
						 struct arena *arena,
						 const struct tracepoint_format **format);

/* The size of a one-word integer type such as "u16", or 0 for `long` and for unknown types. */
uint8_t tracepoint_type_size(struct slice type);
