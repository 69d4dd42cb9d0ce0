/*
 * Unwinds the user stack that a `--call-graph dwarf` sample copied. An unwinder caches rules
 * without a lock, so each worker has its own.
 */
#pragma once

#include "recording/sample.h"
#include "resolve/frame.h"

struct unwinder;

/*
 * An unwound stack, innermost first. A caller's address is its return address minus one, as perf
 * prints it, so each address lies inside the instruction that was running.
 */
struct unwound_stack {
	const struct runtime_addr *addresses; /* valid until the unwinder's next run */
	size_t count;
	enum stack_end end;
	bool lacked_rule; /* some frame had no unwind rule */
};

/* `arch` is the recording's. */
MUST_CHECK struct error *unwinder_create(enum arch arch, struct unwinder **unwinder);
void unwinder_destroy(struct unwinder *unwinder);

/* For a sample that was unwound before it was stored, this gives what was found then. */
MUST_CHECK struct error *unwinder_run(struct unwinder *unwinder,
				      const struct thread_context *context,
				      const struct sample *sample, size_t max_depth,
				      struct unwound_stack *stack);

/*
 * Finds the caller that is missing from a call chain which the kernel walked by frame pointers, and
 * whose first user address is `pointer`. On arm64 a function without a frame record has its caller
 * only in the link register. Sets `caller` to that return address, or to 0.
 */
MUST_CHECK struct error *unwinder_skipped_caller(struct unwinder *unwinder,
						 const struct thread_context *context,
						 const struct sample *sample,
						 struct runtime_addr pointer,
						 struct runtime_addr *caller);
