/* The facts about each instruction set that the unwinder needs. */
#include "resolve/unwind_state.h"

#define SAVED(number, base, slot)                                                 \
	{                                                                         \
		RECOVER_AT_CFA, .target = (number), .offset = (base) + 8 * (slot) \
	}

/* x86-64: the handler's return leaves the stack pointer at a ucontext_t. */

#define X86_64_SAVED(number, slot) SAVED(number, 40, slot)

static const struct recovery x86_64_context[] = {
	X86_64_SAVED(8, 0),   X86_64_SAVED(9, 1),  X86_64_SAVED(10, 2), X86_64_SAVED(11, 3),
	X86_64_SAVED(12, 4),  X86_64_SAVED(13, 5), X86_64_SAVED(14, 6), X86_64_SAVED(15, 7),
	X86_64_SAVED(5, 8),   X86_64_SAVED(4, 9),  X86_64_SAVED(6, 10), X86_64_SAVED(3, 11),
	X86_64_SAVED(1, 12),  X86_64_SAVED(0, 13), X86_64_SAVED(2, 14), X86_64_SAVED(7, 15),
	X86_64_SAVED(16, 16),
};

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
	.signal_return_rule =
		&(const struct unwind_rule){
			.return_register = 16,
			.is_signal_frame = true,
			.cfa = { RECOVER_FROM_REGISTER, .source = 7 },
			.saved = x86_64_context,
			.saved_count = ARRAY_SIZE(x86_64_context),
		},
};

/* i386: handlers return into the vdso, which describes itself. */

static const struct unwind_abi i386_abi = {
	.arch = ARCH_I386,
	.word_size = 4,
	.stack_pointer = 4,
	.frame_pointer = 5,
	.instruction_pointer = 8,
	/* ax, cx, dx, bx, sp, bp, si, di, ip */
	.perf_registers = (const uint8_t[]){ 0, 2, 3, 1, 7, 6, 4, 5, 8 },
};

/* arm64: a siginfo_t, then a ucontext_t whose mcontext starts with the fault address. */

#define ARM64_SAVED(number) SAVED(number, 128 + 176 + 8, number)
#define ARM64_SAVED_4(first)                                                    \
	ARM64_SAVED(first), ARM64_SAVED((first) + 1), ARM64_SAVED((first) + 2), \
		ARM64_SAVED((first) + 3)

static const struct recovery arm64_context[] = {
	ARM64_SAVED_4(0),  ARM64_SAVED_4(4),  ARM64_SAVED_4(8),
	ARM64_SAVED_4(12), ARM64_SAVED_4(16), ARM64_SAVED_4(20),
	ARM64_SAVED_4(24), ARM64_SAVED_4(28), ARM64_SAVED(32),
};

static const struct unwind_abi arm64_abi = {
	.arch = ARCH_ARM64,
	.word_size = 8,
	.stack_pointer = 31,
	.frame_pointer = 29,
	.instruction_pointer = 32,
	/* mov x8, #SYS_rt_sigreturn; svc #0 */
	.signal_return_code = { (const uint8_t *)"\x68\x11\x80\xd2\x01\0\0\xd4", 8 },
	.signal_return_rule =
		&(const struct unwind_rule){
			.return_register = 32,
			.is_signal_frame = true,
			.cfa = { RECOVER_FROM_REGISTER, .source = 31 },
			.saved = arm64_context,
			.saved_count = ARRAY_SIZE(arm64_context),
		},
};

const struct unwind_abi *unwind_abi_for(enum arch machine, const struct sample_registers *registers)
{
	bool is_32_bit = registers->abi == PERF_SAMPLE_REGS_ABI_32;

	if (machine == ARCH_X86_64 || machine == ARCH_I386)
		return is_32_bit ? &i386_abi : &x86_64_abi;
	return machine == ARCH_ARM64 && !is_32_bit ? &arm64_abi : NULL;
}
