/* Gives the true reason why a step failed, on which the advice of `why` depends. */
#pragma once

#include "resolve/frame.h"
#include "resolve/unwind/state.h"

/* `followed_frame_pointer` tells how the frame that `rule` describes was found. */
MUST_CHECK struct error *explain_failed_rule(const struct thread_context *context,
					     const struct unwind_state *state,
					     const struct unwind_rule *rule,
					     bool followed_frame_pointer, enum stack_end *end);

/*
 * In code that may use its frame pointer for anything, one that leads nowhere says nothing, and
 * the reason is `without_rule`.
 */
enum stack_end explain_failed_frame_pointer(const struct unwind_state *state,
					    bool keeps_frame_pointer, enum stack_end without_rule);
