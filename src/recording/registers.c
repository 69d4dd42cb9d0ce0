#include "recording/registers.h"

#define HALVES(name) name, name

const char *register_name(enum arch arch, unsigned number)
{
	/* clang-format off */
	static const char *const x86[] = {
		"AX", "BX", "CX", "DX", "SI", "DI", "BP", "SP", "IP", "FLAGS", "CS", "SS", "DS", "ES",
		"FS", "GS", "R8", "R9", "R10", "R11", "R12", "R13", "R14", "R15",
		[32] = HALVES("XMM0"), HALVES("XMM1"), HALVES("XMM2"), HALVES("XMM3"),
		HALVES("XMM4"), HALVES("XMM5"), HALVES("XMM6"), HALVES("XMM7"),
		HALVES("XMM8"), HALVES("XMM9"), HALVES("XMM10"), HALVES("XMM11"),
		HALVES("XMM12"), HALVES("XMM13"), HALVES("XMM14"), HALVES("XMM15"),
	};
	static const char *const arm64[] = {
		"x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12",
		"x13", "x14", "x15", "x16", "x17", "x18", "x19", "x20", "x21", "x22", "x23", "x24",
		"x25", "x26", "x27", "x28", "x29", "lr", "sp", "pc", [46] = "vg",
	};
	static const char *const arm[] = {
		"r0", "r1", "r2", "r3", "r4", "r5", "r6", "r7", "r8", "r9", "r10", "fp", "ip", "sp",
		"lr", "pc",
	};
	static const char *const riscv[] = {
		"pc", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "s0", "s1", "a0", "a1", "a2", "a3",
		"a4", "a5", "a6", "a7", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11",
		"t3", "t4", "t5", "t6",
	};
	/* clang-format on */

	if (arch_is_x86(arch))
		return NAME_IN(x86, number, NULL);
	if (arch == ARCH_RISCV64 || arch == ARCH_RISCV32)
		return NAME_IN(riscv, number, NULL);
	if (arch == ARCH_ARM64)
		return NAME_IN(arm64, number, NULL);
	return arch == ARCH_ARM ? NAME_IN(arm, number, NULL) : NULL;
}
