/*
 * Tells whether an arm64 function has linked a frame record of its own. If it has not, the kernel's
 * walk of frame pointers misses its caller.
 */
#pragma once

#include "machine/thread_context.h"
#include "object/object.h"

/* `is_missing` is true only if x30 is surely the return address, and x29 the caller's record. */
MUST_CHECK struct error *frame_record_is_missing(const struct mapped_address *location,
						 const struct unwind_rule *rule, bool *is_missing);
