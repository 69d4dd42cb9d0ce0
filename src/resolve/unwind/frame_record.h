/* Whether an arm64 function has linked a frame record of its own, which the kernel's walk needs. */
#pragma once

#include "machine/thread_context.h"
#include "object/object.h"

/* Yields true only if it is certain that x30 is the return address, and x29 the caller's record. */
MUST_CHECK struct error *frame_record_is_missing(const struct mapped_address *location,
						 const struct unwind_rule *rule, bool *is_missing);
