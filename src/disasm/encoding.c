#include "disasm/encoding.h"

uint32_t first_word(struct bytes code)
{
	uint32_t word = 0;

	for (size_t i = 0; i < MIN(code.size, sizeof(word)); i++)
		word |= (uint32_t)code.data[i] << (8 * i);
	return word;
}

uint8_t encoded_size(enum arch arch, bool is_thumb, struct bytes code)
{
	uint32_t word = first_word(code);

	if (arch == ARCH_RISCV64 || arch == ARCH_RISCV32)
		return (word & 3) == 3 ? 4 : 2;
	if (arch == ARCH_ARM && is_thumb)
		return (word & 0xffff) >= 0xe800 ? 4 : 2;
	return arch == ARCH_ARM || arch == ARCH_ARM64 ? 4 : 0;
}

static bool x86_may_end_in_call(const uint8_t *end)
{
	/* An indirect call is FF /2, and its operand takes up to five more bytes. */
	for (const uint8_t *start = end - CALL_MAX_SIZE; start + 2 <= end; start++) {
		if (start[0] == 0xff && (start[1] >> 3 & 7) == 2)
			return true;
	}
	return end[-5] == 0xe8;
}

static bool arm64_is_call(uint32_t word)
{
	/* bl, or blr with or without pointer authentication */
	return (word & 0xfc000000) == 0x94000000 || (word & 0xfeff0000) == 0xd63f0000;
}

bool may_end_in_call(enum arch arch, const uint8_t code[static CALL_MAX_SIZE])
{
	const uint8_t *end = code + CALL_MAX_SIZE;

	if (arch == ARCH_X86_64 || arch == ARCH_I386)
		return x86_may_end_in_call(end);
	return arch != ARCH_ARM64 || arm64_is_call(first_word((struct bytes){ end - 4, 4 }));
}
