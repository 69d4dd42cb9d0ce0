#include "resolve/unwind/failed_step.h"

#define USUAL_STACK_SIZE (8 * MIB)
/* A record has at most 64 KiB, and the sample's other fields come out of the copy's share. */
#define FULL_COPY_SIZE (60 * KIB)

static uint64_t missed_distance(const struct unwind_state *state)
{
	return state->missed_address - state->stack_address;
}

/*
 * The kernel stops copying at the first page that is not in memory or not mapped, and then a larger
 * copy would stop there too.
 */
static enum stack_end end_of_copy(const struct unwind_state *state)
{
	bool was_filled = state->stack.size == state->stack_capacity;

	if (was_filled && (missed_distance(state) < UNWIND_FARTHEST_COPY ||
			   state->stack_capacity >= FULL_COPY_SIZE))
		return STACK_COPY_RAN_OUT;
	return STACK_OUT_OF_REACH;
}

static struct error *missed_another_stack(const struct thread_context *context,
					  const struct unwind_state *state, bool *answer)
{
	struct mapped_address stack;

	TRY(thread_context_locate(context, MODE_USER, RUNTIME_ADDR(state->stack_address), &stack));
	*answer = missed_distance(state) >= USUAL_STACK_SIZE ||
		  (stack.object && missed_distance(state) >= stack.left);
	return NULL;
}

static bool could_be_a_stack(const struct unwind_state *state, uint64_t address)
{
	const uint64_t lowest_mapping = 64 * KIB, user_address_bits = 56;

	return address >= lowest_mapping && !(address >> user_address_bits) &&
	       address % state->abi->word_size == 0;
}

struct error *explain_failed_rule(const struct thread_context *context,
				  const struct unwind_state *state, const struct unwind_rule *rule,
				  bool followed_frame_pointer, enum stack_end *end)
{
	/* A rule that only adds to the stack pointer stays on its stack, however large the frame.
	 */
	bool stays = !followed_frame_pointer && rule->cfa.kind == RECOVER_FROM_REGISTER &&
		     rule->cfa.source == state->abi->stack_pointer;
	/* x86 code may keep any pointer in the frame pointer's register. */
	bool may_be_junk = followed_frame_pointer && arch_is_x86(state->abi->arch);
	bool is_elsewhere = state->missed_address < state->stack_address;

	if (state->left_signal_stack) {
		*end = STACK_SIGNAL_STACK;
	} else if (rule->switches_stack) {
		*end = STACK_SWITCHED;
	} else if (!state->missed_stack) {
		*end = state->missed_vector_length ? STACK_NO_VECTOR_LENGTH : STACK_BAD_FRAME;
	} else {
		if (!stays)
			TRY(missed_another_stack(context, state, &is_elsewhere));
		if (!is_elsewhere)
			*end = end_of_copy(state);
		else if (!may_be_junk && could_be_a_stack(state, state->missed_address))
			*end = STACK_SWITCHED;
		else
			*end = STACK_BAD_FRAME;
	}
	return NULL;
}

enum stack_end explain_failed_frame_pointer(const struct unwind_state *state,
					    bool keeps_frame_pointer, enum stack_end without_rule)
{
	if (state->left_signal_stack)
		return STACK_SIGNAL_STACK;
	if (state->missed_stack && keeps_frame_pointer && missed_distance(state) < USUAL_STACK_SIZE)
		return end_of_copy(state);
	return without_rule;
}
