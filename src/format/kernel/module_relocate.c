#include "format/kernel/module_relocate.h"

#include <elf.h>
#include <endian.h>

size_t relocation_width(enum arch arch, uint32_t type)
{
	if (!type)
		return 0;
	if (arch == ARCH_X86_64)
		return type == R_X86_64_64 || type == R_X86_64_PC64 ? 8 : 4;
	if (arch == ARCH_ARM64)
		return type == R_AARCH64_ABS64 || type == R_AARCH64_PREL64 ? 8 : 4;
	return 4;
}

static uint32_t load_32(const uint8_t *code)
{
	uint32_t word;

	memcpy(&word, code, sizeof(word));
	return le32toh(word);
}

static bool store(uint8_t *code, uint64_t value, size_t width)
{
	value = htole64(value);
	memcpy(code, &value, width);
	return true;
}

static bool fits(uint64_t value, unsigned bits)
{
	return value + (1ULL << (bits - 1)) < 1ULL << bits;
}

static bool apply_x86_64(uint32_t type, uint8_t *code, uint64_t at, uint64_t target)
{
	switch (type) {
	case R_X86_64_64:
		return store(code, target, 8);
	case R_X86_64_PC64:
		return store(code, target - at, 8);
	case R_X86_64_32:
		return target <= UINT32_MAX && store(code, target, 4);
	case R_X86_64_32S:
		return fits(target, 32) && store(code, target, 4);
	case R_X86_64_PC32:
	case R_X86_64_PLT32:
		return fits(target - at, 32) && store(code, target - at, 4);
	default:
		return false;
	}
}

/* An i386 relocation keeps its addend in the code. */
static bool apply_i386(uint32_t type, uint8_t *code, uint64_t at, uint64_t target)
{
	if (type == R_386_32)
		return store(code, load_32(code) + target, 4);
	return (type == R_386_PC32 || type == R_386_PLT32) &&
	       store(code, load_32(code) + target - at, 4);
}

static bool set_field(uint8_t *code, uint64_t value, unsigned position, unsigned bits)
{
	uint64_t mask = ((1ULL << bits) - 1) << position;

	return store(code, (load_32(code) & ~mask) | (value << position & mask), 4);
}

static bool set_branch(uint8_t *code, uint64_t distance, unsigned position, unsigned bits)
{
	return fits(distance, bits + 2) && set_field(code, distance >> 2, position, bits);
}

/* ADR and ADRP keep the two low bits apart from the rest. */
static bool set_adr(uint8_t *code, uint64_t distance, unsigned shift)
{
	return fits(distance, 21 + shift) && set_field(code, distance >> shift, 29, 2) &&
	       set_field(code, distance >> (shift + 2), 5, 19);
}

static bool set_low_12(uint8_t *code, uint64_t target, unsigned scale)
{
	return set_field(code, (target & 0xfff) >> scale, 10, 12);
}

static bool apply_arm64(uint32_t type, uint8_t *code, uint64_t at, uint64_t target)
{
	switch (type) {
	case R_AARCH64_ABS64:
		return store(code, target, 8);
	case R_AARCH64_PREL64:
		return store(code, target - at, 8);
	case R_AARCH64_PREL32:
		return fits(target - at, 32) && store(code, target - at, 4);
	case R_AARCH64_CALL26:
	case R_AARCH64_JUMP26:
		return set_branch(code, target - at, 0, 26);
	case R_AARCH64_CONDBR19:
	case R_AARCH64_LD_PREL_LO19:
		return set_branch(code, target - at, 5, 19);
	case R_AARCH64_TSTBR14:
		return set_branch(code, target - at, 5, 14);
	case R_AARCH64_ADR_PREL_LO21:
		return set_adr(code, target - at, 0);
	case R_AARCH64_ADR_PREL_PG_HI21:
	case R_AARCH64_ADR_PREL_PG_HI21_NC:
		return set_adr(code, (target & ~0xfffULL) - (at & ~0xfffULL), 12);
	case R_AARCH64_ADD_ABS_LO12_NC:
	case R_AARCH64_LDST8_ABS_LO12_NC:
		return set_low_12(code, target, 0);
	case R_AARCH64_LDST16_ABS_LO12_NC:
		return set_low_12(code, target, 1);
	case R_AARCH64_LDST32_ABS_LO12_NC:
		return set_low_12(code, target, 2);
	case R_AARCH64_LDST64_ABS_LO12_NC:
		return set_low_12(code, target, 3);
	case R_AARCH64_LDST128_ABS_LO12_NC:
		return set_low_12(code, target, 4);
	default:
		return false;
	}
}

bool relocation_apply(enum arch arch, uint32_t type, uint8_t *code, struct runtime_addr at,
		      struct runtime_addr target)
{
	if (arch == ARCH_X86_64)
		return apply_x86_64(type, code, at.value, target.value);
	if (arch == ARCH_I386)
		return apply_i386(type, code, at.value, target.value);
	return arch == ARCH_ARM64 && apply_arm64(type, code, at.value, target.value);
}
