/*
 * Rewrites a tracepoint's format so that libtraceevent can be given it.
 *
 * libtraceevent trusts a format, and a recording's formats come from anyone. The library divides by
 * zero, reads as far as a length tells it to, hands conversions to printf, and on a syntax error
 * may leak, free twice or follow NULL. So it only ever sees a copy that is written here, in a
 * grammar that covers what kernels write and that it parses without error. In the copy every
 * length, width and index is masked, which keeps all reads within TRACEPOINT_REACH bytes of a
 * payload's start.
 */
#pragma once

#include "base/text.h"
#include "recording/tracepoint.h"

/* Covers a field's offset and size, a dynamic field's offset and length, and a masked u64 array. */
#define TRACEPOINT_REACH (320 * KIB)

/*
 * Appends the text of a `format` file. Returns false if the print format is unsafe, and has been
 * replaced by an empty one. If `copy` has failed, the result means nothing.
 */
bool tracepoint_sanitize(const struct tracepoint_format *format, struct text *copy);

/* libtraceevent asks for gigabytes to print an empty CPU mask, so it must never be shown one. */
static inline bool tracepoint_is_cpu_mask(const struct tracepoint_field *field)
{
	return field->placement != TRACEPOINT_INLINE && strstr(field->declaration, "cpumask_t");
}
