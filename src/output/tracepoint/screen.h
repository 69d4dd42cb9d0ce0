/*
 * libtraceevent trusts a format, and a recording's come from anyone. It divides by zero, reads as
 * far as a length tells it to, hands conversions to printf, and on a syntax error may leak, free
 * twice or follow NULL. So it only ever sees a copy that is written here, in a grammar that covers
 * what kernels write and that it parses without error. In the copy every length, width and index
 * is masked, which keeps all reads within TRACEPOINT_REACH bytes of a payload's start.
 */
#pragma once

#include "base/scan.h"
#include "base/text.h"

/* No payload is longer than this, the kernel's PERF_MAX_TRACE_SIZE, less one. */
#define TRACEPOINT_LENGTH_MASK "8191"
/* A field's offset and size, a dynamic one's offset and length, and a masked array of u64. */
#define TRACEPOINT_REACH (320 * KIB)

/* libtraceevent asks for gigabytes to print an empty field of this type. */
#define TRACEPOINT_CPU_MASK_TYPE "cpumask_t"

enum screening {
	SCREENED_OUT,	 /* there is no copy */
	SCREENED_FIELDS, /* the copy has an empty print format */
	SCREENED_WHOLE,
};

/* Appends the copy of a `format` file. If `copy` has failed, the result means nothing. */
enum screening screen_format(struct slice format, struct text *copy);

/* Between the two halves of the screen. */

struct declared_field {
	struct slice name;
	bool is_common, is_dynamic, is_relative, is_cpu_mask;
};

/* Appends the copy of what follows "print fmt:", or else part of it. */
bool screen_print_format(struct slice source, const struct declared_field *fields,
			 size_t field_count, struct text *copy);
