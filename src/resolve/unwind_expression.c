/* The DWARF stack machine, as far as call frame information may use it. */
#include <dwarf.h>

#include "resolve/unwind_state.h"

enum {
	STACK_SIZE = 32,
	STEP_LIMIT = 1024, /* an expression can loop */
};

/* Like a cursor, it notes a failure and carries on, so that each operation is one line. */
struct evaluation {
	struct unwind_state *state;
	uint64_t cfa;
	uint64_t stack[STACK_SIZE];
	size_t depth;
	bool failed;
};

static void push(struct evaluation *evaluation, uint64_t value)
{
	if (evaluation->depth == STACK_SIZE)
		evaluation->failed = true;
	else
		evaluation->stack[evaluation->depth++] = unwind_word(evaluation->state, value);
}

static uint64_t peek(struct evaluation *evaluation, uint64_t below)
{
	evaluation->failed |= below >= evaluation->depth;
	return evaluation->failed ? 0 : evaluation->stack[evaluation->depth - 1 - below];
}

static uint64_t pop(struct evaluation *evaluation)
{
	uint64_t value = peek(evaluation, 0);

	evaluation->depth -= !evaluation->failed;
	return value;
}

static int64_t as_signed(const struct evaluation *evaluation, uint64_t value)
{
	return evaluation->state->abi->word_size == 4 ? (int32_t)value : (int64_t)value;
}

static void push_register(struct evaluation *evaluation, uint64_t number, uint64_t offset)
{
	uint64_t value = 0;

	evaluation->failed |= !register_get(&evaluation->state->registers, number, &value);
	push(evaluation, value + offset);
}

static void dereference(struct evaluation *evaluation, uint64_t size)
{
	uint64_t value = 0, address = pop(evaluation);

	evaluation->failed |= !unwind_read(evaluation->state, address, &value);
	push(evaluation, size < 8 ? value & ((1ULL << 8 * size) - 1) : value);
}

/* Moves the top entry below the `count` under it. */
static void sink_top(struct evaluation *evaluation, size_t count)
{
	uint64_t top = peek(evaluation, 0);

	peek(evaluation, count);
	if (!evaluation->failed) {
		uint64_t *lowest = &evaluation->stack[evaluation->depth - 1 - count];

		memmove(lowest + 1, lowest, count * sizeof(*lowest));
		*lowest = top;
	}
}

static uint64_t combine(struct evaluation *evaluation, uint8_t atom, uint64_t a, uint64_t b)
{
	int64_t signed_a = as_signed(evaluation, a), signed_b = as_signed(evaluation, b);

	if (b == 0 && (atom == DW_OP_div || atom == DW_OP_mod))
		atom = 0;
	/* clang-format off */
	switch (atom) {
	case DW_OP_plus:  return a + b;
	case DW_OP_minus: return a - b;
	case DW_OP_mul:   return a * b;
	case DW_OP_div:   return signed_b == -1 ? -a : (uint64_t)(signed_a / signed_b);
	case DW_OP_mod:   return a % b;
	case DW_OP_and:   return a & b;
	case DW_OP_or:    return a | b;
	case DW_OP_xor:   return a ^ b;
	case DW_OP_shl:   return b < 64 ? a << b : 0;
	case DW_OP_shr:   return b < 64 ? a >> b : 0;
	case DW_OP_shra:  return (uint64_t)(signed_a >> MIN(b, 63U));
	case DW_OP_eq:    return a == b;
	case DW_OP_ne:    return a != b;
	case DW_OP_lt:    return signed_a < signed_b;
	case DW_OP_le:    return signed_a <= signed_b;
	case DW_OP_gt:    return signed_a > signed_b;
	case DW_OP_ge:    return signed_a >= signed_b;
	default:          evaluation->failed = true; return 0;
	}
	/* clang-format on */
}

static void apply(struct evaluation *evaluation, const Dwarf_Op *operation)
{
	uint8_t atom = operation->atom;
	uint64_t top;

	switch (atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return push(evaluation, atom - DW_OP_lit0);
	case DW_OP_const1u ... DW_OP_consts:
		return push(evaluation, operation->number);
	case DW_OP_breg0 ... DW_OP_breg31:
		return push_register(evaluation, atom - DW_OP_breg0, operation->number);
	case DW_OP_bregx:
		return push_register(evaluation, operation->number, operation->number2);
	case DW_OP_call_frame_cfa:
		return push(evaluation, evaluation->cfa);
	case DW_OP_deref:
		return dereference(evaluation, 8);
	case DW_OP_deref_size:
		return dereference(evaluation, operation->number);
	case DW_OP_dup:
		return push(evaluation, peek(evaluation, 0));
	case DW_OP_over:
		return push(evaluation, peek(evaluation, 1));
	case DW_OP_pick:
		return push(evaluation, peek(evaluation, operation->number));
	case DW_OP_drop:
		return (void)pop(evaluation);
	case DW_OP_swap:
		return sink_top(evaluation, 1);
	case DW_OP_rot:
		return sink_top(evaluation, 2);
	case DW_OP_plus_uconst:
		return push(evaluation, pop(evaluation) + operation->number);
	case DW_OP_neg:
		return push(evaluation, -pop(evaluation));
	case DW_OP_not:
		return push(evaluation, ~pop(evaluation));
	case DW_OP_abs:
		top = pop(evaluation);
		return push(evaluation, as_signed(evaluation, top) < 0 ? -top : top);
	case DW_OP_nop:
	case DW_OP_stack_value:
		return;
	default:
		top = pop(evaluation);
		return push(evaluation, combine(evaluation, atom, pop(evaluation), top));
	}
}

/* The index of the operation that a jump leads to, or their count if it leads past them. */
static size_t jump_target(const struct recovery *recovery, const Dwarf_Op *jump)
{
	const uint64_t jump_size = 3, target = jump->offset + jump_size + jump->number;
	size_t index = 0;

	while (index < recovery->operation_count && recovery->operations[index].offset != target)
		index++;
	return index;
}

bool unwind_evaluate(struct unwind_state *state, const struct recovery *recovery, uint64_t cfa,
		     uint64_t *result, bool *is_value)
{
	struct evaluation evaluation = { state, cfa };
	size_t next = 0, count = recovery->operation_count;

	for (unsigned steps = 0; next < count && !evaluation.failed; steps++) {
		const Dwarf_Op *operation = &recovery->operations[next++];

		if (steps == STEP_LIMIT)
			return false;
		if (operation->atom != DW_OP_skip && operation->atom != DW_OP_bra)
			apply(&evaluation, operation);
		else if (operation->atom == DW_OP_skip || pop(&evaluation))
			next = jump_target(recovery, operation);
	}
	*is_value = count && recovery->operations[count - 1].atom == DW_OP_stack_value;
	*result = pop(&evaluation);
	return !evaluation.failed;
}
