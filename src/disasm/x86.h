/*
 * Zydis decodes x86, and these files spell the result as GNU objdump does. Zydis's own formatter
 * is too far from that to be corrected by hooks.
 */
#pragma once

#include <Zydis/Zydis.h>

#include "disasm/backend.h"

struct x86_instruction {
	ZydisDecodedInstruction decoded;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	/* The operands that objdump shows, in Intel's order. */
	const ZydisDecodedOperand *shown[ZYDIS_MAX_OPERAND_COUNT];
	size_t shown_count;

	uint64_t target; /* of its relative operand */
	bool is_intel;
	bool waits; /* an x87 instruction and the fwait before it, taken as one */
};

enum instruction_flow x86_flow_of(const ZydisDecodedInstruction *decoded);

/*
 * Appends the prefixes and the mnemonic. An immediate that becomes part of the mnemonic, as in
 * cmpltsd, is removed from `shown`.
 */
void x86_put_mnemonic(struct text *text, struct x86_instruction *x86);
void x86_put_operands(struct text *text, const struct x86_instruction *x86);

static inline bool x86_has(const struct x86_instruction *x86, ZydisInstructionAttributes attribute)
{
	return x86->decoded.attributes & attribute;
}

static inline bool x86_is_64_bit(const struct x86_instruction *x86)
{
	return x86->decoded.machine_mode == ZYDIS_MACHINE_MODE_LONG_64;
}

static inline bool x86_is_string(const struct x86_instruction *x86)
{
	return x86->decoded.meta.category == ZYDIS_CATEGORY_STRINGOP ||
	       x86->decoded.meta.category == ZYDIS_CATEGORY_IOSTRINGOP;
}

static inline bool x86_is_x87(const struct x86_instruction *x86)
{
	return x86->decoded.opcode_map == ZYDIS_OPCODE_MAP_DEFAULT &&
	       (x86->decoded.opcode & 0xf8) == 0xd8;
}

static inline bool x86_is_shift(const struct x86_instruction *x86)
{
	return x86->decoded.opcode_map == ZYDIS_OPCODE_MAP_DEFAULT &&
	       (x86->decoded.meta.category == ZYDIS_CATEGORY_SHIFT ||
		x86->decoded.meta.category == ZYDIS_CATEGORY_ROTATE);
}

/* A move between the accumulator and an address that is given in full. */
static inline bool x86_is_absolute_move(const struct x86_instruction *x86)
{
	return x86->decoded.mnemonic == ZYDIS_MNEMONIC_MOV && (x86->decoded.opcode & 0xfc) == 0xa0;
}
