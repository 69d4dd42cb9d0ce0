/* Arm and Thumb have many encodings of each branch, so branches are recognised by their text. */
#include "disasm/llvm.h"

enum stem_match {
	MATCH_NONE,
	MATCH_PLAIN,
	MATCH_CONDITIONAL
};

/* Whether the mnemonic is `stem`, then perhaps a condition, then perhaps a width such as ".w". */
static enum stem_match match_stem(const char *mnemonic, const char *stem)
{
	static const char conditions[][3] = { "eq", "ne", "hs", "lo", "mi", "pl", "vs",
					      "vc", "hi", "ls", "ge", "lt", "gt", "le" };

	if (!starts_with(mnemonic, stem))
		return MATCH_NONE;

	const char *rest = mnemonic + strlen(stem);
	size_t length = strcspn(rest, ".");

	for (size_t i = 0; length == 2 && i < ARRAY_SIZE(conditions); i++)
		if (starts_with(rest, conditions[i]))
			return MATCH_CONDITIONAL;
	return length ? MATCH_NONE : MATCH_PLAIN;
}

static enum instruction_flow flow_of(const char *mnemonic, const char *operands)
{
	enum stem_match jump = match_stem(mnemonic, "b");

	if (jump == MATCH_CONDITIONAL || streq(mnemonic, "cbz") || streq(mnemonic, "cbnz"))
		return FLOW_BRANCH;
	if (jump || streq(mnemonic, "tbb") || streq(mnemonic, "tbh"))
		return FLOW_JUMP;
	if (match_stem(mnemonic, "bl") || match_stem(mnemonic, "blx"))
		return FLOW_CALL;
	if (match_stem(mnemonic, "bx"))
		return streq(operands, "lr") ? FLOW_RETURN : FLOW_JUMP;
	if ((starts_with(mnemonic, "pop") || starts_with(mnemonic, "ldm")) &&
	    strstr(operands, "pc}"))
		return FLOW_RETURN;
	if (starts_with(operands, "pc, ") && !starts_with(mnemonic, "str"))
		return streq(operands, "pc, lr") || strstr(operands, "[sp]") ? FLOW_RETURN
									     : FLOW_JUMP;
	return FLOW_NEXT;
}

enum target_form arm_follow(const struct llvm_instruction *llvm, struct instruction *instruction)
{
	const char *mnemonic = llvm->mnemonic, *operands = llvm->operands;
	const char *literal = strstr(operands, "[pc");
	uint64_t pc = instruction->address + (llvm->is_thumb ? 4 : 8), aligned_pc = pc & ~3ULL;
	bool ends_in_number = *last_operand(operands) == '#';

	instruction->flow = flow_of(mnemonic, operands);
	if (ends_in_number && instruction->flow != FLOW_NEXT && strchr("bc", mnemonic[0]) &&
	    !starts_with(operands, "pc")) {
		bool enters_arm = llvm->is_thumb && match_stem(mnemonic, "blx");

		set_target(instruction, (enters_arm ? aligned_pc : pc) + last_number(operands));
		return TARGET_LAST_OPERAND;
	}
	if (ends_in_number && match_stem(mnemonic, "adr")) {
		set_target(instruction, aligned_pc + last_number(operands));
		instruction->is_target_data = true;
		return TARGET_LAST_OPERAND;
	}
	if (literal && ends_with(operands, "]") && (ends_in_number || streq(literal, "[pc]"))) {
		set_target(instruction, aligned_pc + last_number(operands));
		instruction->is_target_data = true;
		return TARGET_COMMENT;
	}
	return TARGET_NONE;
}
