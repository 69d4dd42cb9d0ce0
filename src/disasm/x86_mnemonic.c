#include "disasm/x86.h"

/* Prefixes */

static const char *repeat_name(const struct x86_instruction *x86, bool while_equal)
{
	if (while_equal && x86_has(x86, ZYDIS_ATTRIB_HAS_REP))
		return "rep";
	if (while_equal)
		return x86_has(x86, ZYDIS_ATTRIB_HAS_XRELEASE) ? "xrelease" : "repz";
	if (x86_has(x86, ZYDIS_ATTRIB_HAS_BND))
		return "bnd";
	return x86_has(x86, ZYDIS_ATTRIB_HAS_XACQUIRE) ? "xacquire" : "repnz";
}

static const char *segment_name(uint8_t prefix)
{
	static const char names[][3] = { "es", "cs", "ss", "ds", "fs", "gs" };

	return names[prefix < 0x64 ? (prefix >> 3) & 3 : prefix - 0x60];
}

static const ZydisDecodedOperand *memory_operand(const struct x86_instruction *x86)
{
	for (size_t i = 0; i < x86->shown_count; i++)
		if (x86->shown[i]->type == ZYDIS_OPERAND_TYPE_MEMORY)
			return x86->shown[i];
	return NULL;
}

/* Returns NULL for a prefix whose effect shows elsewhere in the text. */
static const char *prefix_name(const struct x86_instruction *x86, size_t index)
{
	uint8_t prefix = x86->decoded.raw.prefixes[index].value;
	ZydisPrefixType type = x86->decoded.raw.prefixes[index].type;
	bool is_ignored = type == ZYDIS_PREFIX_TYPE_IGNORED, is_rex = (prefix & 0xf0) == 0x40;
	bool is_part_of_opcode = type == ZYDIS_PREFIX_TYPE_MANDATORY && !x86_is_string(x86);

	if (is_part_of_opcode)
		return NULL;
	if (is_rex) /* calls of __tls_get_addr are padded with one */
		return prefix == 0x48 && x86->decoded.meta.branch_type == ZYDIS_BRANCH_TYPE_NEAR
			       ? "rex.W"
			       : NULL;
	switch (prefix) {
	case 0xf0:
		return "lock";
	case 0xf2:
	case 0xf3:
		return repeat_name(x86, prefix == 0xf3);
	case 0x66:
		return is_ignored || x86->decoded.operand_width != 16 ? "data16" : NULL;
	case 0x67:
		if (!is_ignored && (memory_operand(x86) || x86->decoded.opcode == 0xe3))
			return NULL;
		return x86_is_64_bit(x86) ? "addr32" : "addr16";
	default:
		if (prefix == 0x3e && x86_has(x86, ZYDIS_ATTRIB_HAS_NOTRACK))
			return "notrack";
		if (!is_ignored && x86_has(x86, ZYDIS_ATTRIB_HAS_SEGMENT) && memory_operand(x86))
			return NULL;
		return segment_name(prefix);
	}
}

static void put_prefixes(struct text *text, const struct x86_instruction *x86)
{
	for (size_t i = 0; i < x86->decoded.raw.prefix_count; i++) {
		const char *name = prefix_name(x86, i);

		if (name) {
			text_puts(text, name);
			text_put_char(text, ' ');
		}
	}
}

/* Names that differ as a whole */

static const char *special_name(const struct x86_instruction *x86)
{
	static const struct {
		ZydisMnemonic mnemonic;
		char att[7], intel[7];
	} names[] = {
		{ ZYDIS_MNEMONIC_CBW, "cbtw", "cbw" },
		{ ZYDIS_MNEMONIC_CWDE, "cwtl", "cwde" },
		{ ZYDIS_MNEMONIC_CDQE, "cltq", "cdqe" },
		{ ZYDIS_MNEMONIC_CWD, "cwtd", "cwd" },
		{ ZYDIS_MNEMONIC_CDQ, "cltd", "cdq" },
		{ ZYDIS_MNEMONIC_CQO, "cqto", "cqo" },
		{ ZYDIS_MNEMONIC_PUSHF, "pushfw", "pushfw" },
		{ ZYDIS_MNEMONIC_PUSHFD, "pushf", "pushf" },
		{ ZYDIS_MNEMONIC_PUSHFQ, "pushf", "pushf" },
		{ ZYDIS_MNEMONIC_POPF, "popfw", "popfw" },
		{ ZYDIS_MNEMONIC_POPFD, "popf", "popf" },
		{ ZYDIS_MNEMONIC_POPFQ, "popf", "popf" },
		{ ZYDIS_MNEMONIC_PUSHAD, "pusha", "pusha" },
		{ ZYDIS_MNEMONIC_POPAD, "popa", "popa" },
		{ ZYDIS_MNEMONIC_IRET, "iretw", "iretw" },
		{ ZYDIS_MNEMONIC_IRETD, "iret", "iret" },
	};

	for (size_t i = 0; !x86->shown_count && i < ARRAY_SIZE(names); i++)
		if (names[i].mnemonic == x86->decoded.mnemonic)
			return x86->is_intel ? names[i].intel : names[i].att;
	return NULL;
}

/* Conditions: Zydis has jz and jnbe where objdump has je and ja. */

static bool put_conditional(struct text *text, const struct x86_instruction *x86, const char *name)
{
	static const char conditions[][3] = { "o", "no", "b", "ae", "e", "ne", "be", "a",
					      "s", "ns", "p", "np", "l", "ge", "le", "g" };
	ZydisInstructionCategory category = x86->decoded.meta.category;
	uint8_t opcode = x86->decoded.opcode;

	if (category == ZYDIS_CATEGORY_CMOV)
		text_puts(text, "cmov");
	else if (category == ZYDIS_CATEGORY_SETCC)
		text_puts(text, "set");
	else if (category == ZYDIS_CATEGORY_COND_BR && name[0] == 'j' && opcode != 0xe3)
		text_puts(text, "j");
	else
		return false;
	text_puts(text, conditions[opcode & 15]);
	return true;
}

/* Predicates: cmpsd $1 is written cmpltsd. */

static const char *float_predicate(uint64_t number, bool is_avx)
{
	static const char names[][9] = {
		"eq",	 "lt",	   "le",     "unord",	 "neq",	   "nlt",    "nle",    "ord",
		"eq_uq", "nge",	   "ngt",    "false",	 "neq_oq", "ge",     "gt",     "true",
		"eq_os", "lt_oq",  "le_oq",  "unord_s",	 "neq_us", "nlt_uq", "nle_uq", "ord_s",
		"eq_us", "nge_uq", "ngt_uq", "false_os", "neq_os", "ge_oq",  "gt_oq",  "true_us",
	};

	return number < (is_avx ? 32 : 8) ? names[number] : NULL;
}

static const char *carryless_halves(uint64_t number)
{
	static const char names[][5] = { "lql", "hql", "lqh", "hqh" };

	return number & ~0x11U ? NULL : names[(number & 1) | number >> 3];
}

static bool put_with_predicate(struct text *text, struct x86_instruction *x86, const char *name)
{
	const ZydisDecodedOperand *last =
		x86->shown_count ? x86->shown[x86->shown_count - 1] : NULL;
	const char *stem = name + (name[0] == 'v'), *predicate = NULL, *rest = NULL;

	if (x86->shown_count < 3 || last->type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
		return false;

	uint64_t number = last->imm.value.u;

	if (starts_with(stem, "cmp")) {
		predicate = float_predicate(number, stem != name);
		rest = stem + strlen("cmp");
	} else if (starts_with(name, "vpcmp") && !strstr(name, "str") && (number & 3) != 3) {
		predicate = float_predicate(number, false);
		rest = name + strlen("vpcmp");
	} else if (starts_with(stem, "pclmul")) {
		predicate = carryless_halves(number);
		rest = stem + strlen("pclmul");
	}
	if (!predicate)
		return false;
	text_put(text, name, (size_t)(rest - name));
	text_puts(text, predicate);
	text_puts(text, rest);
	x86->shown_count--;
	return true;
}

/* Size suffixes */

static const char *integer_suffix(unsigned bits)
{
	return bits == 8 ? "b" : bits == 16 ? "w" : bits == 32 ? "l" : "q";
}

/* Whether a register operand says how much memory is meant. A shift's count does not. */
static bool register_gives_size(const struct x86_instruction *x86)
{
	for (size_t i = 0; i < (x86_is_shift(x86) ? 1 : x86->shown_count); i++)
		if (x86->shown[i]->type == ZYDIS_OPERAND_TYPE_REGISTER)
			return true;
	return false;
}

static const char *conversion_suffix(const struct x86_instruction *x86, const char *name,
				     const ZydisDecodedOperand *memory)
{
	const ZydisDecodedOperand *result = x86->shown[0];

	if (strstr(name, "si2s"))
		return x86_is_64_bit(x86) ? integer_suffix(memory->size) : "";
	/* Narrowing into an xmm register leaves the width of the source open. */
	if (name[0] == 'v' && result != memory && memory->element_size == 64 &&
	    result->element_size == 32 && memory->element_count > 1 && memory->size <= 256)
		return memory->size == 256 ? "y" : "x";
	return "";
}

static const char *att_suffix(const struct x86_instruction *x86, const char *name)
{
	const ZydisDecodedOperand *memory = memory_operand(x86);

	if (x86->decoded.mnemonic == ZYDIS_MNEMONIC_SYSRET && x86_is_64_bit(x86))
		return x86->decoded.raw.rex.W ? "q" : "l";
	if (!memory)
		return "";
	switch ((int)x86->decoded.meta.category) {
	case ZYDIS_CATEGORY_BINARY:
	case ZYDIS_CATEGORY_BITBYTE:
	case ZYDIS_CATEGORY_DATAXFER:
	case ZYDIS_CATEGORY_LOGICAL:
	case ZYDIS_CATEGORY_ROTATE:
	case ZYDIS_CATEGORY_SHIFT:
	case ZYDIS_CATEGORY_WIDENOP:
		return register_gives_size(x86) ? "" : integer_suffix(memory->size);
	case ZYDIS_CATEGORY_PUSH:
	case ZYDIS_CATEGORY_POP:
		return memory->size == 16 ? "w" : "";
	case ZYDIS_CATEGORY_CONVERT:
		return conversion_suffix(x86, name, memory);
	default:
		return streq(name, "crc32") ? integer_suffix(memory->size) : "";
	}
}

/* x87 */

static const char *x87_suffix(const ZydisDecodedOperand *memory, const char *name)
{
	if (starts_with(name, "fi"))
		return memory->size == 16 ? "s" : memory->size == 32 ? "l" : "ll";
	if (name[1] == 'b')
		return "";
	return memory->size == 32 ? "s" : memory->size == 64 ? "l" : memory->size == 80 ? "t" : "";
}

static void put_x87(struct text *text, const struct x86_instruction *x86, const char *name)
{
	const ZydisDecodedOperand *memory = memory_operand(x86);
	bool is_ordered = starts_with(name, "fsub") || starts_with(name, "fdiv");

	if (x86->waits && starts_with(name, "fn") && !streq(name, "fnop")) {
		text_put_char(text, 'f');
		text_puts(text, name + 2);
	} else if (is_ordered && !x86->is_intel && !memory && x86->decoded.opcode != 0xd8) {
		/* AT&T syntax swaps fsub with fsubr and fdiv with fdivr in these forms. */
		text_put(text, name, 4);
		text_puts(text, name[4] == 'r' ? "" : "r");
		text_puts(text, ends_with(name, "p") ? "p" : "");
	} else {
		text_puts(text, name);
	}
	if (memory && !x86->is_intel)
		text_puts(text, x87_suffix(memory, name));
}

/* The other families */

static void put_string(struct text *text, const struct x86_instruction *x86, const char *name)
{
	bool has_accumulator =
		x86->decoded.meta.category == ZYDIS_CATEGORY_STRINGOP && register_gives_size(x86);

	text_put(text, name, strlen(name) - 1);
	if (!x86->is_intel && !has_accumulator)
		text_puts(text, integer_suffix(memory_operand(x86)->size));
}

static void put_far_branch(struct text *text, const struct x86_instruction *x86, const char *name)
{
	bool is_return = x86->decoded.mnemonic == ZYDIS_MNEMONIC_RET;

	text_puts(text, x86->is_intel ? "" : "l");
	text_puts(text, name);
	text_puts(text, x86->is_intel && is_return ? "f" : "");
	if (is_return && x86->decoded.operand_width != 32)
		text_puts(text, integer_suffix(x86->decoded.operand_width));
}

static bool put_move(struct text *text, const struct x86_instruction *x86, const char *name)
{
	const ZydisDecodedInstruction *decoded = &x86->decoded;

	switch ((int)decoded->mnemonic) {
	case ZYDIS_MNEMONIC_MOV:
		if (decoded->raw.imm[0].size != 64 && decoded->raw.disp.size != 64)
			return false;
		text_puts(text, "movabs");
		return true;
	case ZYDIS_MNEMONIC_MOVSX:
	case ZYDIS_MNEMONIC_MOVSXD:
	case ZYDIS_MNEMONIC_MOVZX:
		if (x86->is_intel || (decoded->opcode == 0x63 && decoded->operand_width != 64))
			return false;
		text_put(text, name, strlen("movs"));
		text_puts(text, integer_suffix(x86->shown[1]->size));
		text_puts(text, integer_suffix(x86->shown[0]->size));
		return true;
	default:
		return false;
	}
}

void x86_put_mnemonic(struct text *text, struct x86_instruction *x86)
{
	const char *special = special_name(x86);
	const char *name = ZydisMnemonicGetString(x86->decoded.mnemonic);

	put_prefixes(text, x86);
	if (special) {
		text_puts(text, special);
	} else if (x86_is_x87(x86)) {
		put_x87(text, x86, name);
	} else if (x86_is_string(x86)) {
		put_string(text, x86, name);
	} else if (x86->decoded.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR) {
		put_far_branch(text, x86, name);
	} else if (!put_move(text, x86, name) && !put_conditional(text, x86, name) &&
		   !put_with_predicate(text, x86, name)) {
		text_puts(text, name);
		text_puts(text, x86->is_intel ? "" : att_suffix(x86, name));
	}
}
