#include <dwarf.h>

#include "resolve/unwind/state.h"
#include "unit.h"

#define FAILED UINT64_C(0xfa11ed)
#define STACK_ADDRESS 0x1000

/* With only the stack pointer known, and two words of stack. */
static uint64_t evaluate(enum arch arch, const uint8_t *expression, size_t size)
{
	static const uint8_t stack[16] = { 1, 2, [8] = 0x30 };
	struct sample_registers registers = { arch == ARCH_I386 ? PERF_SAMPLE_REGS_ABI_32
								: PERF_SAMPLE_REGS_ABI_64 };
	struct unwind_state state = { unwind_abi_for(arch, &registers),
				      .stack = { stack, sizeof(stack) },
				      .stack_address = STACK_ADDRESS };
	struct register_recovery recovery = { .expression_size = (uint8_t)size,
					      .expression = expression };
	uint64_t result, cfa = 0x50;

	register_set(&state.registers, state.abi->stack_pointer, STACK_ADDRESS);
	return unwind_evaluate(&state, &recovery, &cfa, &result) ? result : FAILED;
}

#define assert_yields_on(arch, expected, ...)                                                   \
	assert_int_equal(                                                                       \
		evaluate(arch, (uint8_t[]){ __VA_ARGS__ }, sizeof((uint8_t[]){ __VA_ARGS__ })), \
		expected)
#define assert_yields(...) assert_yields_on(ARCH_X86_64, __VA_ARGS__)

#define ALL_ONES DW_OP_const4u, 0xff, 0xff, 0xff, 0xff

TEST(registers_and_memory)
{
	assert_yields(0x30, DW_OP_breg7, 8, DW_OP_deref);
	assert_yields(1, DW_OP_bregx, 7, 0, DW_OP_deref_size, 1);
	assert_yields(0x58, DW_OP_plus_uconst, 8);
	assert_yields(FAILED, DW_OP_breg7, 9, DW_OP_deref);
	assert_yields(FAILED, DW_OP_breg6, 0);
	assert_yields(FAILED, DW_OP_bregx, 100, 0);
	assert_yields(FAILED, DW_OP_breg7);
}

TEST(arithmetic_has_the_width_of_the_process)
{
	assert_yields(2, DW_OP_lit5, DW_OP_lit3, DW_OP_minus);
	assert_yields(-2, DW_OP_const1s, 0xf8, DW_OP_lit2, DW_OP_shra);
	assert_yields(8, DW_OP_const1s, 0xf8, DW_OP_abs);
	assert_yields(0, ALL_ONES, DW_OP_lit0, DW_OP_lt);
	assert_yields_on(ARCH_I386, 1, ALL_ONES, DW_OP_lit0, DW_OP_lt);
	assert_yields_on(ARCH_I386, UINT32_MAX, DW_OP_lit1, DW_OP_neg);
	assert_yields(1ULL << 63, DW_OP_lit1, DW_OP_const1u, 63, DW_OP_shl, DW_OP_lit0, DW_OP_not,
		      DW_OP_div);
	assert_yields(FAILED, DW_OP_lit1, DW_OP_lit0, DW_OP_mod);
}

TEST(the_stack_is_bounded)
{
	assert_yields(2, DW_OP_lit1, DW_OP_lit2, DW_OP_lit3, DW_OP_rot);
	assert_yields(3, DW_OP_lit1, DW_OP_lit2, DW_OP_lit3, DW_OP_rot, DW_OP_pick, 2);
	assert_yields(1, DW_OP_lit1, DW_OP_lit2, DW_OP_swap);
	assert_yields(FAILED, DW_OP_swap);
	assert_yields(FAILED, DW_OP_plus);
	assert_yields(FAILED, DW_OP_lit1, DW_OP_skip, 0xfc, 0xff);
}

TEST(jumps)
{
	assert_yields(7, DW_OP_lit7, DW_OP_lit1, DW_OP_bra, 1, 0, DW_OP_neg);
	assert_yields(-7, DW_OP_lit7, DW_OP_lit0, DW_OP_bra, 1, 0, DW_OP_neg);
	assert_yields(FAILED, DW_OP_skip, 0xfd, 0xff);
	assert_yields(FAILED, DW_OP_skip, 1, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(registers_and_memory),
		cmocka_unit_test(arithmetic_has_the_width_of_the_process),
		cmocka_unit_test(the_stack_is_bounded),
		cmocka_unit_test(jumps),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
