/* CPU architectures: their names, their ELF machine numbers, and which can run which. */
#pragma once

#include "base/macros.h"

/* Archives store these values, so none may change. */
enum arch {
	ARCH_UNKNOWN = 0,
	ARCH_X86_64 = 1,
	ARCH_I386 = 2,
	ARCH_ARM64 = 3,
	ARCH_ARM = 4,
	ARCH_RISCV64 = 5,
	ARCH_RISCV32 = 6,
	ARCH_POWERPC64 = 7,
	ARCH_POWERPC = 8,
	ARCH_S390 = 9,
	ARCH_MIPS = 10,
	ARCH_LOONGARCH = 11,
};

/* These arm64 registers have the same numbers in instructions, in DWARF and in perf. */
enum {
	ARM64_FRAME_POINTER = 29,
	ARM64_LINK_REGISTER = 30,
};

/* Parses a machine name as `uname -m` prints it. */
enum arch arch_from_name(const char *name);
enum arch arch_from_elf(uint16_t machine, bool is_64_bit);
enum arch arch_of_this_machine(void);
const char *arch_name(enum arch arch);
static inline bool arch_is_x86(enum arch arch)
{
	return arch == ARCH_X86_64 || arch == ARCH_I386;
}

/* Returns false for s390, MIPS and LoongArch, whose one value covers both word sizes. */
bool arch_is_32_bit(enum arch arch);

/* Whether a `kernel` machine can run `program` code. Returns true if either is unknown. */
bool arch_can_run(enum arch kernel, enum arch program);
