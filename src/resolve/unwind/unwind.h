/* Unwinds the user stack that a `--call-graph dwarf` sample copied. One for each worker. */
#pragma once

#include "recording/sample.h"
#include "resolve/frame.h"

struct unwinder;

/*
 * Innermost first. A caller's address is its return address minus one, as perf prints it, so each
 * lies inside the instruction that was running.
 */
struct unwound_stack {
	const struct runtime_addr *addresses; /* until the unwinder's next run */
	size_t count;
	enum stack_end end;
};

/* `arch` is the recording's. */
MUST_CHECK struct error *unwinder_create(enum arch arch, struct unwinder **unwinder);
void unwinder_destroy(struct unwinder *unwinder);

MUST_CHECK struct error *unwinder_run(struct unwinder *unwinder,
				      const struct thread_context *context,
				      const struct sample *sample, size_t max_depth,
				      struct unwound_stack *stack);

/*
 * For a call chain that the kernel walked by frame pointers, and whose first user address is
 * `pointer`. On arm64 a function without a frame record has its caller in the link register, and so
 * not in the chain. Yields that return address, or 0.
 */
MUST_CHECK struct error *unwinder_skipped_caller(struct unwinder *unwinder,
						 const struct thread_context *context,
						 const struct sample *sample,
						 struct runtime_addr pointer,
						 struct runtime_addr *caller);
