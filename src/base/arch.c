#include "base/arch.h"

#include <elf.h>
#include <fnmatch.h>
#include <sys/utsname.h>

static const struct {
	const char *name;
	const char *uname_pattern;
	uint16_t elf_machine;
	unsigned bits; /* 0 where the ELF machine alone decides */
	enum arch compatible;
} arches[] = {
	[ARCH_UNKNOWN] = { "unknown", "", EM_NONE, 0, ARCH_UNKNOWN },
	[ARCH_X86_64] = { "x86_64", "x86_64", EM_X86_64, 0, ARCH_I386 },
	[ARCH_I386] = { "i386", "i?86", EM_386, 0, ARCH_UNKNOWN },
	[ARCH_ARM64] = { "aarch64", "a*r[cm]*64*", EM_AARCH64, 0, ARCH_ARM },
	[ARCH_ARM] = { "arm", "arm*", EM_ARM, 0, ARCH_UNKNOWN },
	[ARCH_RISCV64] = { "riscv64", "riscv64", EM_RISCV, 64, ARCH_RISCV32 },
	[ARCH_RISCV32] = { "riscv32", "riscv32", EM_RISCV, 32, ARCH_UNKNOWN },
	[ARCH_POWERPC64] = { "ppc64", "ppc64*", EM_PPC64, 0, ARCH_POWERPC },
	[ARCH_POWERPC] = { "ppc", "ppc*", EM_PPC, 0, ARCH_UNKNOWN },
	[ARCH_S390] = { "s390", "s390*", EM_S390, 0, ARCH_UNKNOWN },
	[ARCH_MIPS] = { "mips", "mips*", EM_MIPS, 0, ARCH_UNKNOWN },
	[ARCH_LOONGARCH] = { "loongarch", "loongarch*", EM_LOONGARCH, 0, ARCH_UNKNOWN },
};

enum arch arch_from_name(const char *name)
{
	for (enum arch arch = 0; arch < ARRAY_SIZE(arches); arch++)
		if (fnmatch(arches[arch].uname_pattern, name, 0) == 0)
			return arch;
	return ARCH_UNKNOWN;
}

enum arch arch_from_elf(uint16_t machine, bool is_64_bit)
{
	for (enum arch arch = 0; arch < ARRAY_SIZE(arches); arch++)
		if (arches[arch].elf_machine == machine &&
		    (!arches[arch].bits || arches[arch].bits == (is_64_bit ? 64 : 32)))
			return arch;
	return ARCH_UNKNOWN;
}

enum arch arch_of_this_machine(void)
{
	struct utsname names;

	return uname(&names) == 0 ? arch_from_name(names.machine) : ARCH_UNKNOWN;
}

const char *arch_name(enum arch arch)
{
	return arches[arch].name;
}

bool arch_is_32_bit(enum arch arch)
{
	return arch == ARCH_I386 || arch == ARCH_ARM || arch == ARCH_RISCV32 ||
	       arch == ARCH_POWERPC;
}

bool arch_can_run(enum arch kernel, enum arch program)
{
	/* A 32-bit perf on a 64-bit kernel may report either name, so both directions pass. */
	return kernel == ARCH_UNKNOWN || program == ARCH_UNKNOWN || kernel == program ||
	       arches[kernel].compatible == program || arches[program].compatible == kernel;
}
