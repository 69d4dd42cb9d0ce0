#include "resolve/unwind/step.h"

/*
 * An arm64 frame record can lie anywhere in its frame, so following one loses the stack pointer.
 * But a caller that keeps such a record says how far from its CFA it stored it.
 */
static bool cfa_from_frame_record(const struct unwind_state *state, const struct unwind_rule *rule,
				  uint64_t *cfa)
{
	for (const struct register_recovery *saved = rule->saved;
	     saved < rule->saved + rule->saved_count; saved++) {
		if (saved->target == state->abi->frame_pointer && saved->kind == RECOVER_AT_CFA &&
		    register_get(&state->registers, saved->target, cfa)) {
			*cfa -= (uint64_t)saved->offset;
			return true;
		}
	}
	return false;
}

static bool register_plus_offset(const struct unwind_state *state,
				 const struct register_recovery *recovery, uint64_t *value)
{
	if (unlikely(!register_get(&state->registers, recovery->source, value)))
		return false;
	*value = unwind_word(state, *value + (uint64_t)recovery->offset);
	return true;
}

static bool find_cfa(struct unwind_state *state, const struct unwind_rule *rule, uint64_t *cfa)
{
	if (unlikely(rule->cfa.kind == RECOVER_FROM_EXPRESSION))
		return unwind_evaluate(state, &rule->cfa, NULL, cfa);
	if (unlikely(!register_plus_offset(state, &rule->cfa, cfa)))
		return rule->cfa.source == state->abi->stack_pointer &&
		       cfa_from_frame_record(state, rule, cfa);
	return likely(rule->cfa.kind != RECOVER_AT_REGISTER) || unwind_read(state, *cfa, cfa);
}

/* The value of a register that was saved at `address`. */
static bool read_saved(struct unwind_state *state, unsigned number, uint64_t address,
		       uint64_t *value)
{
	/* In an epilogue the CFI still names the slots of registers that were already popped. */
	if (address < state->stack_address && number != state->abi->instruction_pointer &&
	    register_get(&state->registers, number, value))
		return true;
	return unwind_read(state, address, value);
}

static bool recover(struct unwind_state *state, const struct register_recovery *recovery,
		    uint64_t cfa, uint64_t *value)
{
	uint64_t address = cfa + (uint64_t)recovery->offset;

	switch ((enum recovery_kind)recovery->kind) {
	case RECOVER_AT_CFA:
		return read_saved(state, recovery->target, address, value);
	case RECOVER_FROM_CFA:
		*value = address;
		return true;
	case RECOVER_FROM_REGISTER:
		return register_plus_offset(state, recovery, value);
	case RECOVER_AT_REGISTER:
		return register_plus_offset(state, recovery, &address) &&
		       read_saved(state, recovery->target, address, value);
	case RECOVER_AT_EXPRESSION:
		return unwind_evaluate(state, recovery, &cfa, &address) &&
		       read_saved(state, recovery->target, address, value);
	case RECOVER_FROM_EXPRESSION:
		return unwind_evaluate(state, recovery, &cfa, value);
	case RECOVER_UNCHANGED:
	case RECOVER_UNDEFINED:
		break;
	}
	return false;
}

/* Every rule speaks of the callee's registers, so none changes until all are found. */
static void recover_all(struct unwind_state *state, const struct unwind_rule *rule, uint64_t cfa)
{
	struct register_file caller = state->registers;

	register_set(&caller, state->abi->stack_pointer, cfa);
	for (size_t i = 0; i < rule->saved_count; i++) {
		const struct register_recovery *recovery = &rule->saved[i];
		uint64_t value;

		if (recover(state, recovery, cfa, &value))
			register_set(&caller, recovery->target, value);
		else
			register_forget(&caller, recovery->target);
	}
	state->registers = caller;
}

/*
 * The fast path of recover_all(), which serves nearly every step. If it gives up part way,
 * recover_all() can still take over, since a rule that only loads has no use for the values that
 * were overwritten.
 */
static bool load_all(struct unwind_state *state, const struct unwind_rule *rule, uint64_t cfa)
{
	struct register_file *registers = &state->registers;
	const struct bytes stack = state->stack;
	uint64_t frame = cfa - state->stack_address, known = registers->known;

	if (!rule->only_loads || state->abi->word_size != 8 || stack.size < 8)
		return false;
	registers->values[state->abi->stack_pointer] = cfa;
	known |= 1ULL << state->abi->stack_pointer;
	for (const struct register_recovery *saved = rule->saved, *end = saved + rule->saved_count;
	     saved < end; saved++) {
		uint64_t offset = frame + (uint64_t)saved->offset;

		if (unlikely(offset > stack.size - 8))
			return false;
		registers->values[saved->target] = le64toh(load_u64(stack.data + offset, 0));
		known |= 1ULL << saved->target;
	}
	registers->known = known;
	return true;
}

/*
 * A signal's frame lies right below the one that it interrupted, unless the handler has a stack of
 * its own. The interrupted registers are then all that is known.
 */
static void leave_signal_stack_if_far(struct unwind_state *state, uint64_t interrupted_frame)
{
	if (interrupted_frame - state->lowest_frame > UNWIND_FARTHEST_COPY) {
		state->left_signal_stack = true;
		state->stack.size = 0;
		state->stack_address = 0;
	}
}

bool unwind_step_by_rule(struct unwind_state *state, const struct unwind_rule *rule, bool in_call)
{
	struct register_file *registers = &state->registers;
	uint64_t cfa, return_address;

	if (!find_cfa(state, rule, &cfa))
		return false;
	if (unlikely(cfa < state->lowest_frame + in_call) && !rule->is_signal_frame)
		return cfa < state->stack_address && unwind_miss(state, cfa);
	if (unlikely(!load_all(state, rule, cfa)))
		recover_all(state, rule, cfa);

	if (!register_get(registers, rule->return_register, &return_address))
		return false;
	if (unlikely(rule->is_signal_frame))
		leave_signal_stack_if_far(state, registers->values[state->abi->stack_pointer]);
	state->lowest_frame = registers->values[state->abi->stack_pointer];
	/* The call overwrote the caller's link register. */
	register_forget(registers, rule->return_register);
	register_set(registers, state->abi->instruction_pointer, return_address);
	return true;
}

/* In every ABI a frame pointer points at the caller's, and the return address follows that. */
bool unwind_step_by_frame_pointer(struct unwind_state *state)
{
	const struct unwind_abi *abi = state->abi;
	struct register_file *registers = &state->registers;
	uint64_t record, next_record, return_address;

	if (!register_get(registers, abi->frame_pointer, &record) || record < state->lowest_frame ||
	    record % abi->word_size || !unwind_read(state, record, &next_record) ||
	    !unwind_read(state, record + abi->word_size, &return_address))
		return false;

	state->lowest_frame = record + 2 * abi->word_size;
	registers->known &= 1ULL << ARM64_VECTOR_GRANULES;
	register_set(registers, abi->frame_pointer, next_record);
	register_set(registers, abi->instruction_pointer, return_address);
	if (abi->arch != ARCH_ARM64)
		register_set(registers, abi->stack_pointer, state->lowest_frame);
	return true;
}
