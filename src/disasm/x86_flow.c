#include "disasm/x86_flow.h"

#include <Zydis/Zydis.h>

static bool never_falls_through(const ZydisDecodedInstruction *decoded)
{
	switch ((int)decoded->mnemonic) {
	case ZYDIS_MNEMONIC_JMP:
	case ZYDIS_MNEMONIC_HLT:
	case ZYDIS_MNEMONIC_INT3:
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
		return true;
	default:
		return decoded->meta.category == ZYDIS_CATEGORY_RET ||
		       decoded->meta.category == ZYDIS_CATEGORY_SYSRET;
	}
}

bool x86_step_decode(enum arch arch, struct bytes code, struct x86_step *step)
{
	bool is_64_bit = arch == ARCH_X86_64;
	ZydisDecodedInstruction decoded;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder,
			 is_64_bit ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LEGACY_32,
			 is_64_bit ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
	if (!ZYAN_SUCCESS(
		    ZydisDecoderDecodeInstruction(&decoder, NULL, code.data, code.size, &decoded)))
		return false;

	bool is_call = decoded.mnemonic == ZYDIS_MNEMONIC_CALL;
	bool is_branch = decoded.raw.imm[0].is_relative;

	*step = (struct x86_step){
		.size = decoded.length,
		.falls_through = !never_falls_through(&decoded),
		.is_call = is_call,
		.is_jump = decoded.mnemonic == ZYDIS_MNEMONIC_JMP,
		.is_nop = decoded.mnemonic == ZYDIS_MNEMONIC_NOP,
		.has_target = is_branch && !is_call,
		.has_operand_address = !is_branch && decoded.attributes & ZYDIS_ATTRIB_IS_RELATIVE,
		.target = is_branch ? decoded.raw.imm[0].value.s : decoded.raw.disp.value,
	};
	return true;
}
