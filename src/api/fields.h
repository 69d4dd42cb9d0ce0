/* The typed fields of a public sample. Nothing is parsed or allocated until one is asked for. */
#pragma once

#include <perfsym/perfsym.h>

#include "recording/tracepoint.h"
#include "resolve/resolved_sample.h"

/* Set `info` in a zeroed one. */
struct api_fields {
	const struct recording_info *info;
	struct tracepoint_formats formats;
	/* Each field of a sample has its own, so that a caller can hold several at once. */
	struct api_field *slots;
	/* A visitor cannot pass a failure on, so it is kept here until the visitor returns. */
	struct error *error;
};

/* A public sample, with what the library needs when it is passed back. */
struct api_sample {
	struct psym_sample shown;
	const struct resolved_sample *resolved;
	struct api_fields *fields;
};

void api_fields_free(struct api_fields *fields);
