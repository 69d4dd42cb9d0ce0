#include "disasm/x86.h"

enum {
	OPCODE_FWAIT = 0x9b
};

struct x86_disassembler {
	struct disassembler base;
	ZydisDecoder decoder;
	bool is_intel;
};

static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister reg)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value == reg;
}

/* objdump writes st(0) only in two-operand arithmetic and in the newer comparisons and moves. */
static bool hides_stack_top(const struct x86_instruction *x86)
{
	switch ((int)x86->decoded.mnemonic) {
	case ZYDIS_MNEMONIC_FCOM:
	case ZYDIS_MNEMONIC_FCOMP:
	case ZYDIS_MNEMONIC_FUCOM:
	case ZYDIS_MNEMONIC_FUCOMP:
	case ZYDIS_MNEMONIC_FLD:
	case ZYDIS_MNEMONIC_FST:
	case ZYDIS_MNEMONIC_FSTP:
	case ZYDIS_MNEMONIC_FXCH:
		return true;
	default:
		return x86->decoded.raw.modrm.mod != 3;
	}
}

static bool is_shown(const struct x86_instruction *x86, const ZydisDecodedOperand *operand)
{
	bool is_encoded = operand->encoding != ZYDIS_OPERAND_ENCODING_NONE;

	if (x86_is_string(x86))
		return operand->id < 2;
	if (x86->decoded.mnemonic == ZYDIS_MNEMONIC_XLAT)
		return operand->id == 0;
	if (operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN)
		return x86->decoded.opcode_map == ZYDIS_OPCODE_MAP_0F38 && operand->id == 2 &&
		       x86->decoded.operand_count == 3 && is_register(operand, ZYDIS_REGISTER_XMM0);
	if (operand->encoding == ZYDIS_OPERAND_ENCODING_MASK)
		return false; /* it decorates the destination */
	if (x86->decoded.mnemonic == ZYDIS_MNEMONIC_NOP)
		return operand->encoding == ZYDIS_OPERAND_ENCODING_MODRM_RM;
	if (x86_is_shift(x86) && operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		return x86->decoded.raw.imm[0].size || x86->is_intel;
	if (!is_encoded && is_register(operand, ZYDIS_REGISTER_ST0))
		return !hides_stack_top(x86);
	return true;
}

/* objdump prints the two-byte nop as "xchg %ax,%ax". */
static void restore_exchange(struct x86_instruction *x86)
{
	x86->decoded.mnemonic = ZYDIS_MNEMONIC_XCHG;
	x86->operands[0] = (ZydisDecodedOperand){
		.type = ZYDIS_OPERAND_TYPE_REGISTER,
		.size = 16,
		.reg.value = ZYDIS_REGISTER_AX,
	};
	x86->shown[0] = x86->shown[1] = &x86->operands[0];
	x86->shown_count = 2;
}

static void choose_operands(struct x86_instruction *x86)
{
	const ZydisDecodedInstruction *decoded = &x86->decoded;

	x86->shown_count = 0;
	for (size_t i = 0; i < decoded->operand_count; i++)
		if (is_shown(x86, &x86->operands[i]))
			x86->shown[x86->shown_count++] = &x86->operands[i];
	if (decoded->mnemonic == ZYDIS_MNEMONIC_NOP && decoded->opcode == 0x90 &&
	    decoded->operand_width == 16)
		restore_exchange(x86);
}

enum instruction_flow x86_flow_of(const ZydisDecodedInstruction *decoded)
{
	if (decoded->mnemonic == ZYDIS_MNEMONIC_XABORT || decoded->mnemonic == ZYDIS_MNEMONIC_XEND)
		return FLOW_NEXT;
	switch ((int)decoded->meta.category) {
	case ZYDIS_CATEGORY_UNCOND_BR:
		return FLOW_JUMP;
	case ZYDIS_CATEGORY_COND_BR:
		return FLOW_BRANCH;
	case ZYDIS_CATEGORY_CALL:
		return FLOW_CALL;
	case ZYDIS_CATEGORY_RET:
	case ZYDIS_CATEGORY_SYSRET:
		return FLOW_RETURN;
	default:
		return FLOW_NEXT;
	}
}

static void find_target(const struct x86_instruction *x86, struct instruction *instruction)
{
	uint64_t next = instruction->address + instruction->size;

	for (size_t i = 0; i < x86->shown_count; i++) {
		const ZydisDecodedOperand *operand = x86->shown[i];

		if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand->imm.is_relative) {
			set_target(instruction, next + operand->imm.value.u);
		} else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
			   operand->mem.base == ZYDIS_REGISTER_RIP) {
			set_target(instruction, next + (uint64_t)operand->mem.disp.value);
			instruction->is_target_data = true;
		}
	}
	if (!x86_is_64_bit(x86))
		instruction->target &= UINT32_MAX;
}

static bool decode_one(const ZydisDecoder *decoder, const uint8_t *code, size_t size,
		       struct x86_instruction *x86)
{
	return ZYAN_SUCCESS(
		ZydisDecoderDecodeFull(decoder, code, size, &x86->decoded, x86->operands));
}

static bool decode(struct disassembler *base, struct bytes code, struct instruction *instruction)
{
	struct x86_disassembler *self = container_of(base, struct x86_disassembler, base);
	struct x86_instruction x86;

	x86.is_intel = self->is_intel;
	x86.waits = code.data[0] == OPCODE_FWAIT &&
		    decode_one(&self->decoder, code.data + 1, code.size - 1, &x86) &&
		    x86_is_x87(&x86);
	if (!x86.waits && !decode_one(&self->decoder, code.data, code.size, &x86)) {
		instruction->size = 1;
		return false;
	}
	instruction->size = (uint8_t)(x86.decoded.length + x86.waits);
	instruction->flow = x86_flow_of(&x86.decoded);
	choose_operands(&x86);
	find_target(&x86, instruction);
	x86.target = instruction->target;

	x86_put_mnemonic(&base->text, &x86);
	x86_put_operands(&base->text, &x86);
	if (instruction->is_target_data)
		put_target_comment(&base->text, "#", instruction->target);
	return true;
}

static void destroy(struct disassembler *base)
{
	free(container_of(base, struct x86_disassembler, base));
}

struct error *x86_disassembler_create(const struct disasm_options *options,
				      struct disassembler **disassembler)
{
	struct x86_disassembler *self = TRY_ALLOC(calloc(1, sizeof(*self)));

	if (options->arch == ARCH_X86_64)
		ZydisDecoderInit(&self->decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	else
		ZydisDecoderInit(&self->decoder, ZYDIS_MACHINE_MODE_LEGACY_32,
				 ZYDIS_STACK_WIDTH_32);
	ZydisDecoderEnableMode(&self->decoder, ZYDIS_DECODER_MODE_WBNOINVD, true);
	self->base = (struct disassembler){ .decode = decode, .destroy = destroy };
	self->is_intel = options->intel_syntax;
	*disassembler = &self->base;
	return NULL;
}
