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

bool arm64_is_call(uint32_t word)
{
	return (word & 0xfc000000) == 0x94000000 || (word & 0xfeff0000) == 0xd63f0000;
}

bool may_end_in_call(enum arch arch, const uint8_t code[static CALL_MAX_SIZE])
{
	const uint8_t *end = code + CALL_MAX_SIZE;

	if (arch_is_x86(arch))
		return x86_may_end_in_call(end);
	return arch != ARCH_ARM64 || arm64_is_call(first_word((struct bytes){ end - 4, 4 }));
}

static bool is_frame_register(uint32_t number)
{
	return number % 32 == ARM64_FRAME_POINTER || number % 32 == ARM64_LINK_REGISTER;
}

/* To be safe, only a store is trusted not to write the registers that it names. */
static bool arm64_may_write_frame_registers(uint32_t word)
{
	bool is_pair = (word & 0x3a000000) == 0x28000000, is_load = word >> 22 & 1;

	if (is_pair)
		return is_load && (is_frame_register(word) || is_frame_register(word >> 10));
	return (word & 0xffc00000) != 0xf9000000 && (word & 0xffe00000) != 0xf8000000 &&
	       is_frame_register(word);
}

/* Returns in bytes the signed instruction count that is in `width` bits from bit `low`. */
static int64_t arm64_distance(uint32_t word, unsigned low, unsigned width)
{
	uint32_t field = (word >> low) & ((1U << width) - 1);

	return (int64_t)sign_extend(field, width) * ARM64_INSTRUCTION_SIZE;
}

struct arm64_step arm64_step_of(uint32_t word)
{
	if (word == 0xd65f03c0 || (word & 0xfffffbff) == 0xd65f0bff)
		return (struct arm64_step){ ARM64_RETURNS };
	if ((word & 0xff8003ff) == 0x910003fd) /* add x29, sp, #N */
		return (struct arm64_step){ ARM64_LINKS_RECORD };
	if (word >> 26 == 0x05) /* b */
		return (struct arm64_step){ ARM64_JUMPS, arm64_distance(word, 0, 26) };
	if (word >> 24 == 0x54 || (word & 0x7e000000) == 0x34000000) /* b.cond, cbz and cbnz */
		return (struct arm64_step){ ARM64_MAY_JUMP, arm64_distance(word, 5, 19) };
	if ((word & 0x7e000000) == 0x36000000) /* tbz and tbnz */
		return (struct arm64_step){ ARM64_MAY_JUMP, arm64_distance(word, 5, 14) };

	/* bl, a branch to a register, or brk and its like, but not svc */
	bool leaves = arm64_is_call(word) || word >> 25 == 0x6b || word >> 16 == 0 ||
		      (word >> 24 == 0xd4 && (word & 0xffe0001f) != 0xd4000001);

	return (struct arm64_step){ leaves || arm64_may_write_frame_registers(word)
					    ? ARM64_MAY_CHANGE_FRAME
					    : ARM64_GOES_ON };
}
