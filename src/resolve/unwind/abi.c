/* The facts about each instruction set that the unwinder needs. */
#include "resolve/unwind/state.h"

#define SAVED(number, place)                                          \
	{                                                             \
		RECOVER_AT_CFA, .target = (number), .offset = (place) \
	}

/* The "CFA" of these rules is where the interrupted registers were saved. */
#define SIGNAL_RULE(stack_pointer, context_offset, instruction_pointer, context)   \
	{                                                                          \
		.return_register = (instruction_pointer), .is_signal_frame = true, \
		.cfa = { .kind = RECOVER_FROM_REGISTER,                            \
			 .source = (stack_pointer),                                \
			 .offset = (context_offset) },                             \
		.saved = (context), .saved_count = ARRAY_SIZE(context),            \
	}

/* Whether the stack holds `expected` this far from where a register points. */
static bool stack_holds(struct unwind_state *state, unsigned base, uint64_t offset,
			uint64_t expected)
{
	uint64_t address, value = 0;

	return register_get(&state->registers, base, &address) &&
	       unwind_read(state, address + offset, &value) && value == expected;
}

/* x86-64: the handler's return leaves the stack pointer at a ucontext_t. */

static const struct register_recovery x86_64_context[] = {
	SAVED(8, 0),   SAVED(9, 8),   SAVED(10, 16), SAVED(11, 24), SAVED(12, 32),  SAVED(13, 40),
	SAVED(14, 48), SAVED(15, 56), SAVED(5, 64),  SAVED(4, 72),  SAVED(6, 80),   SAVED(3, 88),
	SAVED(1, 96),  SAVED(0, 104), SAVED(2, 112), SAVED(7, 120), SAVED(16, 128),
};
static const struct unwind_rule x86_64_signal_rule = SIGNAL_RULE(7, 40, 16, x86_64_context);

static const struct unwind_abi x86_64_abi = {
	.arch = ARCH_X86_64,
	.word_size = 8,
	.stack_pointer = 7,
	.frame_pointer = 6,
	.instruction_pointer = 16,
	/* ax, dx, cx, bx, si, di, bp, sp, r8 to r15, ip */
	.perf_registers =
		(const uint8_t[]){ 0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8 },
	/* mov $SYS_rt_sigreturn, %rax; syscall */
	.signal_return_code = { (const uint8_t *)"\x48\xc7\xc0\x0f\0\0\0\x0f\x05", 9 },
	.signal_return_rule = &x86_64_signal_rule,
};

/*
 * i386: system calls and signal returns go through the vdso. It describes itself, but a 64-bit
 * process has no copy of it to read.
 */

static const struct register_recovery i386_context[] = {
	SAVED(7, 16), SAVED(6, 20), SAVED(5, 24), SAVED(4, 28), SAVED(3, 32),
	SAVED(2, 36), SAVED(1, 40), SAVED(0, 44), SAVED(8, 56),
};
/*
 * The saved registers follow the signal's number. With SA_SIGINFO they are in a ucontext_t, after
 * two pointers and a siginfo_t.
 */
static const struct unwind_rule i386_signal_rules[] = {
	SIGNAL_RULE(4, 4, 8, i386_context),
	SIGNAL_RULE(4, 12 + 128 + 20, 8, i386_context),
};

/* __kernel_vsyscall pushes ecx, edx and ebp. */
static const struct unwind_rule i386_system_call_rule = {
	.return_register = 8,
	.cfa = { .kind = RECOVER_FROM_REGISTER, .source = 4, .offset = 16 },
	.saved = (const struct register_recovery[]){ SAVED(8, -4), SAVED(1, -8), SAVED(2, -12),
						     SAVED(5, -16) },
	.saved_count = 4,
};

static const struct unwind_rule *infer_i386_system_call(struct unwind_state *state)
{
	const unsigned edx = 2, esp = 4;
	uint64_t value;

	if (register_get(&state->registers, edx, &value) && stack_holds(state, esp, 4, value))
		return &i386_system_call_rule;
	return NULL;
}

/* A saved context is known by its code segment. */
static const struct unwind_rule *infer_i386_signal(struct unwind_state *state)
{
	const uint64_t code_segment_offset = 60, user_segment = 0x73, compatibility_segment = 0x23;
	const unsigned esp = 4;

	for (size_t i = 0; i < ARRAY_SIZE(i386_signal_rules); i++) {
		uint64_t offset = (uint64_t)i386_signal_rules[i].cfa.offset + code_segment_offset;

		if (stack_holds(state, esp, offset, compatibility_segment) ||
		    stack_holds(state, esp, offset, user_segment))
			return &i386_signal_rules[i];
	}
	return NULL;
}

static const struct unwind_rule *infer_i386_vdso_rule(struct unwind_state *state, bool in_call)
{
	return in_call ? infer_i386_signal(state) : infer_i386_system_call(state);
}

static const struct unwind_abi i386_abi = {
	.arch = ARCH_I386,
	.word_size = 4,
	.stack_pointer = 4,
	.frame_pointer = 5,
	.instruction_pointer = 8,
	/* ax, cx, dx, bx, sp, bp, si, di, ip */
	.perf_registers = (const uint8_t[]){ 0, 2, 3, 1, 7, 6, 4, 5, 8 },
	.infer_vdso_rule = infer_i386_vdso_rule,
};

/* arm64: a siginfo_t, then a ucontext_t whose mcontext starts with the fault address. */

#define ARM64_CONTEXT_OFFSET (128 + 176 + 8)
#define ARM64_SAVED(number) SAVED(number, 8 * (number))
#define ARM64_SAVED_4(first)                                                    \
	ARM64_SAVED(first), ARM64_SAVED((first) + 1), ARM64_SAVED((first) + 2), \
		ARM64_SAVED((first) + 3)

static const struct register_recovery arm64_context[] = {
	ARM64_SAVED_4(0),  ARM64_SAVED_4(4),  ARM64_SAVED_4(8),
	ARM64_SAVED_4(12), ARM64_SAVED_4(16), ARM64_SAVED_4(20),
	ARM64_SAVED_4(24), ARM64_SAVED_4(28), ARM64_SAVED(32),
};
static const struct unwind_rule arm64_signal_rule =
	SIGNAL_RULE(31, ARM64_CONTEXT_OFFSET, 32, arm64_context);

/* The kernel points x29 at a second copy of the interrupted x29 and x30. */
static const struct unwind_rule *infer_arm64_vdso_rule(struct unwind_state *state, bool in_call)
{
	const unsigned x29 = 29, sp = 31;
	uint64_t record, copy;

	if (!in_call || !register_get(&state->registers, x29, &record))
		return NULL;
	for (unsigned i = 0; i < 2; i++)
		if (!unwind_read(state, record + 8 * i, &copy) ||
		    !stack_holds(state, sp, ARM64_CONTEXT_OFFSET + 8 * (x29 + i), copy))
			return NULL;
	return &arm64_signal_rule;
}

static const struct unwind_abi arm64_abi = {
	.arch = ARCH_ARM64,
	.word_size = 8,
	.stack_pointer = 31,
	.frame_pointer = 29,
	.instruction_pointer = 32,
	/* mov x8, #SYS_rt_sigreturn; svc #0 */
	.signal_return_code = { (const uint8_t *)"\x68\x11\x80\xd2\x01\0\0\xd4", 8 },
	.signal_return_rule = &arm64_signal_rule,
	.infer_vdso_rule = infer_arm64_vdso_rule,
};

const struct unwind_abi *unwind_abi_for(enum arch machine, const struct sample_registers *registers)
{
	bool is_32_bit = registers->abi == PERF_SAMPLE_REGS_ABI_32;

	if (arch_is_x86(machine))
		return is_32_bit ? &i386_abi : &x86_64_abi;
	return machine == ARCH_ARM64 && !is_32_bit ? &arm64_abi : NULL;
}
