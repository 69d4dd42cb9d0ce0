/* One step from a frame to its caller's. After a step that fails, the state is of no more use. */
#pragma once

#include "resolve/unwind/state.h"

/*
 * A step leaves the return address, as it was stored, in the instruction pointer. It fails unless
 * the caller's frame lies higher on the stack; only a function that is not `in_call` may have an
 * empty frame.
 */
bool unwind_step_by_rule(struct unwind_state *state, const struct unwind_rule *rule, bool in_call);
bool unwind_step_by_frame_pointer(struct unwind_state *state);
