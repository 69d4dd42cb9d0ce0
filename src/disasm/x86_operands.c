#include "disasm/x86.h"

static void put_number(struct text *text, uint64_t value)
{
	text_puts(text, "0x");
	text_put_hex(text, value, 0);
}

static uint64_t low_bits(uint64_t value, unsigned bits)
{
	return bits < 64 ? value & ((1ULL << bits) - 1) : value;
}

static void put_named_register(struct text *text, const struct x86_instruction *x86,
			       const char *name)
{
	if (!x86->is_intel)
		text_put_char(text, '%');
	text_puts(text, name);
}

static void put_register(struct text *text, const struct x86_instruction *x86, ZydisRegister reg)
{
	put_named_register(text, x86, ZydisRegisterGetString(reg));
}

/* Zydis names the part of a register that is read, objdump the part that the encoding selects. */
static ZydisRegister register_as_encoded(const struct x86_instruction *x86, ZydisRegister reg)
{
	unsigned width = x86->decoded.operand_width;
	bool is_selector = x86->decoded.mnemonic == ZYDIS_MNEMONIC_MOV ||
			   x86->decoded.mnemonic == ZYDIS_MNEMONIC_LSL ||
			   x86->decoded.mnemonic == ZYDIS_MNEMONIC_LAR;

	if (!is_selector || width == 16 || ZydisRegisterGetClass(reg) != ZYDIS_REGCLASS_GPR16)
		return reg;
	return ZydisRegisterEncode(width == 64 ? ZYDIS_REGCLASS_GPR64 : ZYDIS_REGCLASS_GPR32,
				   (ZyanU8)ZydisRegisterGetId(reg));
}

static void put_register_operand(struct text *text, const struct x86_instruction *x86,
				 const ZydisDecodedOperand *operand)
{
	ZydisInstructionCategory category = x86->decoded.meta.category;
	ZydisRegister reg = operand->reg.value;
	ZydisRegisterClass class = ZydisRegisterGetClass(reg);

	if (class == ZYDIS_REGCLASS_X87) {
		put_named_register(text, x86, "st");
		if (operand->encoding != ZYDIS_OPERAND_ENCODING_NONE)
			text_printf(text, "(%d)", ZydisRegisterGetId(reg));
	} else if (class == ZYDIS_REGCLASS_DEBUG && !x86->is_intel) {
		text_printf(text, "%%db%d", ZydisRegisterGetId(reg));
	} else if (reg == ZYDIS_REGISTER_DX && !x86->is_intel &&
		   (category == ZYDIS_CATEGORY_IO || category == ZYDIS_CATEGORY_IOSTRINGOP)) {
		text_puts(text, "(%dx)");
	} else {
		put_register(text, x86, register_as_encoded(x86, reg));
	}
}

static void put_immediate(struct text *text, const struct x86_instruction *x86,
			  const ZydisDecodedOperand *operand)
{
	const ZydisDecodedOperand *first = x86->shown[0];

	if (operand->imm.is_relative) {
		text_put_hex(text, x86->target, 0);
	} else if (!x86->decoded.raw.imm[0].size) {
		text_put_unsigned(text, operand->imm.value.u, 0);
	} else {
		/* An immediate is extended to the size of its destination, or of the stack. */
		unsigned bits = first == operand ? x86->decoded.operand_width : first->size;

		if (!x86->is_intel)
			text_put_char(text, '$');
		put_number(text, low_bits(operand->imm.value.u, bits));
	}
}

/* Returns riz or eiz for a redundant SIB byte, which assemblers pad with, or else NULL. */
static const char *zero_index(const struct x86_instruction *x86, const ZydisDecodedOperandMem *mem)
{
	const ZydisDecodedInstructionRaw *raw = &x86->decoded.raw;
	bool is_wide = x86->decoded.address_width == 64;

	if (!x86_has(x86, ZYDIS_ATTRIB_HAS_SIB) || mem->index)
		return NULL;
	if (raw->sib.scale == 0 && (mem->base ? raw->sib.base == 4 : is_wide))
		return NULL;
	return is_wide ? "riz" : "eiz";
}

static const char *index_name(const struct x86_instruction *x86, const ZydisDecodedOperandMem *mem)
{
	return mem->index ? ZydisRegisterGetString(mem->index) : zero_index(x86, mem);
}

static void put_scale(struct text *text, const struct x86_instruction *x86, char separator)
{
	if (x86_has(x86, ZYDIS_ATTRIB_HAS_SIB)) {
		text_put_char(text, separator);
		text_put_unsigned(text, 1U << x86->decoded.raw.sib.scale, 0);
	}
}

static void put_displacement(struct text *text, int64_t value, const char *plus)
{
	text_puts(text, value < 0 ? "-" : plus);
	put_number(text, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

static void put_att_address(struct text *text, const struct x86_instruction *x86,
			    const ZydisDecodedOperandMem *mem)
{
	const char *index = index_name(x86, mem);

	if (x86->decoded.raw.disp.size)
		put_displacement(text, mem->disp.value, "");
	text_put_char(text, '(');
	if (mem->base)
		put_register(text, x86, mem->base);
	if (index) {
		text_put_char(text, ',');
		put_named_register(text, x86, index);
		put_scale(text, x86, ',');
	}
	text_put_char(text, ')');
}

static void put_intel_address(struct text *text, const struct x86_instruction *x86,
			      const ZydisDecodedOperandMem *mem)
{
	const char *index = index_name(x86, mem);

	text_put_char(text, '[');
	if (mem->base)
		put_register(text, x86, mem->base);
	if (index) {
		text_puts(text, mem->base ? "+" : "");
		text_puts(text, index);
		put_scale(text, x86, '*');
	}
	if (mem->base == ZYDIS_REGISTER_RIP) {
		text_put_char(text, '+');
		put_number(text, (uint64_t)mem->disp.value);
	} else if (x86->decoded.raw.disp.size) {
		put_displacement(text, mem->disp.value, "+");
	}
	text_put_char(text, ']');
}

static const char *size_name(unsigned bits)
{
	static const struct {
		unsigned bits;
		char name[8];
	} sizes[] = {
		{ 8, "BYTE" },	    { 16, "WORD" },	{ 32, "DWORD" },
		{ 48, "FWORD" },    { 64, "QWORD" },	{ 80, "TBYTE" },
		{ 128, "XMMWORD" }, { 256, "YMMWORD" }, { 512, "ZMMWORD" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		if (sizes[i].bits == bits)
			return sizes[i].name;
	return NULL;
}

/* How many times one element in memory is repeated; 0 if it is not. */
static unsigned broadcast_count(const struct x86_instruction *x86)
{
	const ZydisDecodedInstructionAvx *avx = &x86->decoded.avx;

	if (avx->broadcast.is_static || avx->broadcast.mode == ZYDIS_BROADCAST_MODE_INVALID)
		return 0;
	return 2U << (avx->broadcast.mode - ZYDIS_BROADCAST_MODE_1_TO_2);
}

static void put_intel_size(struct text *text, const struct x86_instruction *x86,
			   const ZydisDecodedOperand *operand)
{
	ZydisInstructionCategory category = x86->decoded.meta.category;
	bool is_cache_line = category == ZYDIS_CATEGORY_PREFETCH ||
			     category == ZYDIS_CATEGORY_CLWB ||
			     category == ZYDIS_CATEGORY_CLFLUSHOPT ||
			     x86->decoded.mnemonic == ZYDIS_MNEMONIC_CLFLUSH;
	const char *name = size_name(is_cache_line ? 8 : operand->size);

	if (x86->decoded.mnemonic == ZYDIS_MNEMONIC_CMPXCHG16B)
		name = "OWORD";
	if (category == ZYDIS_CATEGORY_SYSTEM && operand->size > 32)
		return; /* lgdt and its like */
	if (!name || operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN || x86_is_absolute_move(x86))
		return;
	text_puts(text, name);
	text_puts(text, broadcast_count(x86) ? " BCST " : " PTR ");
}

static void put_memory(struct text *text, const struct x86_instruction *x86,
		       const ZydisDecodedOperand *operand)
{
	const ZydisDecodedOperandMem *mem = &operand->mem;
	bool is_absolute = !mem->base && !index_name(x86, mem);
	bool is_implied = operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN;

	if (x86->is_intel)
		put_intel_size(text, x86, operand);
	if (x86_has(x86, ZYDIS_ATTRIB_HAS_SEGMENT) || is_implied ||
	    (is_absolute && x86->is_intel)) {
		put_register(text, x86, mem->segment ?: ZYDIS_REGISTER_DS);
		text_put_char(text, ':');
	}
	if (is_absolute)
		put_number(text, low_bits((uint64_t)mem->disp.value, x86->decoded.address_width));
	else if (x86->is_intel)
		put_intel_address(text, x86, mem);
	else
		put_att_address(text, x86, mem);
	if (!x86->is_intel && broadcast_count(x86))
		text_printf(text, "{1to%u}", broadcast_count(x86));
}

static void put_mask(struct text *text, const struct x86_instruction *x86)
{
	if (x86->decoded.encoding != ZYDIS_INSTRUCTION_ENCODING_EVEX || !x86->decoded.raw.evex.aaa)
		return;
	text_put_char(text, '{');
	put_register(text, x86, x86->decoded.avx.mask.reg);
	text_puts(text, x86->decoded.raw.evex.z ? "}{z}" : "}");
}

/* Returns the AVX-512 rounding mode to print with this operand, or NULL. */
static const char *rounding_at(const struct x86_instruction *x86, size_t index)
{
	static const char names[][9] = { "{sae}", "{rn-sae}", "{rd-sae}", "{ru-sae}", "{rz-sae}" };
	const ZydisDecodedInstructionAvx *avx = &x86->decoded.avx;

	if (!avx->has_sae && !avx->rounding.mode)
		return NULL;
	if (x86->shown[index]->encoding != ZYDIS_OPERAND_ENCODING_MODRM_RM)
		return NULL;
	return names[avx->rounding.mode];
}

static void put_operand(struct text *text, const struct x86_instruction *x86, size_t index)
{
	const ZydisDecodedOperand *operand = x86->shown[index];
	const char *rounding = rounding_at(x86, index);

	if (!x86->is_intel && rounding)
		text_printf(text, "%s,", rounding);
	if (!x86->is_intel && x86->decoded.meta.branch_type &&
	    operand->encoding == ZYDIS_OPERAND_ENCODING_MODRM_RM)
		text_put_char(text, '*');

	if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
		put_register_operand(text, x86, operand);
	else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
		put_memory(text, x86, operand);
	else if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		put_immediate(text, x86, operand);
	else
		text_printf(text, x86->is_intel ? "0x%x:0x%x" : "$0x%x,$0x%x", operand->ptr.segment,
			    operand->ptr.offset);

	if (index == 0)
		put_mask(text, x86);
	if (x86->is_intel && rounding)
		text_puts(text, rounding);
}

void x86_put_operands(struct text *text, const struct x86_instruction *x86)
{
	bool is_reversed = !x86->is_intel && x86->decoded.mnemonic != ZYDIS_MNEMONIC_ENTER &&
			   x86->decoded.mnemonic != ZYDIS_MNEMONIC_BOUND;

	for (size_t i = 0; i < x86->shown_count; i++) {
		if (i == 0)
			pad_mnemonic(text);
		else
			text_put_char(text, ',');
		put_operand(text, x86, is_reversed ? x86->shown_count - 1 - i : i);
	}
}
