/* One step from a frame to its caller's. After a step that fails, the state is of no more use. */
#pragma once

#include "resolve/unwind/state.h"

/*
 * Both leave the return address, as it was stored, in the instruction pointer, and refuse a frame
 * that does not rise. Only a function that is not `in_call` can have an empty one.
 */
bool unwind_step_by_rule(struct unwind_state *state, const struct unwind_rule *rule, bool in_call);
bool unwind_step_by_frame_pointer(struct unwind_state *state);
