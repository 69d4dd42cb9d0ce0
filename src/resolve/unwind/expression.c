/* The DWARF stack machine, as far as call frame information may use it. */
#include <dwarf.h>

#include "base/cursor.h"
#include "resolve/unwind/state.h"

enum {
	STACK_SIZE = 32,
	STEP_LIMIT = 1024, /* an expression can loop */
};

/*
 * An evaluation notes a failure and carries on, as a cursor does, so that each operation is one
 * line.
 */
struct cfi_evaluation {
	struct unwind_state *state;
	struct cursor whole, rest;
	uint64_t stack[STACK_SIZE];
	size_t depth;
	bool failed;
};

static void push(struct cfi_evaluation *evaluation, uint64_t value)
{
	if (evaluation->depth == STACK_SIZE)
		evaluation->failed = true;
	else
		evaluation->stack[evaluation->depth++] = unwind_word(evaluation->state, value);
}

static uint64_t peek(struct cfi_evaluation *evaluation, uint64_t below)
{
	evaluation->failed |= below >= evaluation->depth;
	return evaluation->failed ? 0 : evaluation->stack[evaluation->depth - 1 - below];
}

static uint64_t pop(struct cfi_evaluation *evaluation)
{
	uint64_t value = peek(evaluation, 0);

	evaluation->depth -= !evaluation->failed;
	return value;
}

static int64_t as_signed(const struct cfi_evaluation *evaluation, uint64_t value)
{
	return evaluation->state->abi->word_size == 4 ? (int32_t)value : (int64_t)value;
}

static void push_register(struct cfi_evaluation *evaluation, uint64_t number)
{
	uint64_t value = 0;

	if (!register_get(&evaluation->state->registers, number, &value)) {
		evaluation->failed = true;
		evaluation->state->missed_vector_length |= number == ARM64_VECTOR_GRANULES;
	}
	push(evaluation, value + (uint64_t)cursor_sleb128(&evaluation->rest));
}

static void dereference(struct cfi_evaluation *evaluation, uint64_t size)
{
	uint64_t value = 0, address = pop(evaluation);

	evaluation->failed |= !unwind_read(evaluation->state, address, &value);
	push(evaluation, size < 8 ? value & ((1ULL << 8 * size) - 1) : value);
}

/* Moves the top entry below the `count` under it. */
static void sink_top(struct cfi_evaluation *evaluation, size_t count)
{
	uint64_t top = peek(evaluation, 0);

	peek(evaluation, count);
	if (!evaluation->failed) {
		uint64_t *lowest = &evaluation->stack[evaluation->depth - 1 - count];

		memmove(lowest + 1, lowest, count * sizeof(*lowest));
		*lowest = top;
	}
}

static uint64_t combine(struct cfi_evaluation *evaluation, uint8_t atom, uint64_t a, uint64_t b)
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

static uint64_t read_constant(struct cursor *operands, uint8_t atom)
{
	/* clang-format off */
	switch (atom) {
	case DW_OP_const1u: return cursor_u8(operands);
	case DW_OP_const1s: return (uint64_t)(int8_t)cursor_u8(operands);
	case DW_OP_const2u: return cursor_u16(operands);
	case DW_OP_const2s: return (uint64_t)(int16_t)cursor_u16(operands);
	case DW_OP_const4u: return cursor_u32(operands);
	case DW_OP_const4s: return (uint64_t)(int32_t)cursor_u32(operands);
	case DW_OP_const8u:
	case DW_OP_const8s: return cursor_u64(operands);
	default:            return cursor_leb128(operands, atom == DW_OP_consts);
	}
	/* clang-format on */
}

static uint64_t transform(const struct cfi_evaluation *evaluation, uint8_t atom, uint64_t value)
{
	if (atom == DW_OP_not)
		return ~value;
	return atom == DW_OP_neg || as_signed(evaluation, value) < 0 ? -value : value;
}

static void jump(struct cfi_evaluation *evaluation, bool is_taken)
{
	int16_t distance = (int16_t)cursor_u16(&evaluation->rest);
	uint64_t here = evaluation->whole.left - evaluation->rest.left;

	if (is_taken && !evaluation->rest.overrun) {
		evaluation->rest = evaluation->whole;
		cursor_take(&evaluation->rest, here + (uint64_t)distance);
	}
}

static void apply(struct cfi_evaluation *evaluation, uint8_t atom)
{
	struct cursor *operands = &evaluation->rest;

	switch (atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		push(evaluation, (uint64_t)atom - DW_OP_lit0);
		break;
	case DW_OP_const1u ... DW_OP_consts:
		push(evaluation, read_constant(operands, atom));
		break;
	case DW_OP_breg0 ... DW_OP_breg31:
		push_register(evaluation, (uint64_t)atom - DW_OP_breg0);
		break;
	case DW_OP_bregx:
		push_register(evaluation, cursor_uleb128(operands));
		break;
	case DW_OP_deref:
	case DW_OP_deref_size:
		dereference(evaluation, atom == DW_OP_deref ? 8 : cursor_u8(operands));
		break;
	case DW_OP_dup:
	case DW_OP_over:
		push(evaluation, peek(evaluation, atom == DW_OP_over));
		break;
	case DW_OP_pick:
		push(evaluation, peek(evaluation, cursor_u8(operands)));
		break;
	case DW_OP_drop:
		pop(evaluation);
		break;
	case DW_OP_swap:
	case DW_OP_rot:
		sink_top(evaluation, atom == DW_OP_rot ? 2 : 1);
		break;
	case DW_OP_plus_uconst:
		push(evaluation, pop(evaluation) + cursor_uleb128(operands));
		break;
	case DW_OP_neg:
	case DW_OP_not:
	case DW_OP_abs:
		push(evaluation, transform(evaluation, atom, pop(evaluation)));
		break;
	case DW_OP_skip:
	case DW_OP_bra:
		jump(evaluation, atom == DW_OP_skip || pop(evaluation));
		break;
	case DW_OP_nop:
		break;
	default: {
		uint64_t top = pop(evaluation);

		push(evaluation, combine(evaluation, atom, pop(evaluation), top));
	}
	}
}

bool unwind_evaluate(struct unwind_state *state, const struct register_recovery *recovery,
		     const uint64_t *cfa, uint64_t *result)
{
	struct cursor expression =
		cursor_over(recovery->expression, recovery->expression_size, HOST_IS_BIG_ENDIAN);
	struct cfi_evaluation evaluation = { state, expression, expression };

	if (cfa)
		push(&evaluation, *cfa);
	for (unsigned steps = 0; evaluation.rest.left && !evaluation.failed; steps++) {
		if (steps == STEP_LIMIT)
			return false;
		apply(&evaluation, cursor_u8(&evaluation.rest));
	}
	*result = pop(&evaluation);
	return !evaluation.failed && !evaluation.rest.overrun;
}
