#include "disasm/arm64.h"

enum instruction_flow direct_flow(uint32_t word, uint64_t *distance)
{
	if (matches(word, 0x7c000000, 0x14000000)) { /* b, bl */
		*distance = word_offset(word, 0, 26);
		return word >> 31 ? FLOW_CALL : FLOW_JUMP;
	}
	if (matches(word, 0xff000000, 0x54000000) || /* b.cond */
	    matches(word, 0x7e000000, 0x34000000)) { /* cbz, cbnz */
		*distance = word_offset(word, 5, 19);
		return FLOW_BRANCH;
	}
	*distance = word_offset(word, 5, 14);
	return matches(word, 0x7e000000, 0x36000000) ? FLOW_BRANCH : FLOW_NEXT; /* tbz, tbnz */
}

enum instruction_flow indirect_flow(uint32_t word)
{
	if (!matches(word, 0xfe000000, 0xd6000000))
		return FLOW_NEXT;
	switch (bit_field(word, 21, 3)) {
	case 0:
		return FLOW_JUMP;
	case 1:
		return FLOW_CALL;
	default:
		return FLOW_RETURN;
	}
}

/* Finds the offset that an add, load or store adds to the adrp page in its base register. */
static bool page_offset(uint32_t word, uint64_t *offset)
{
	bool is_quad = matches(word, 0x04800000, 0x04800000);

	*offset = bit_field(word, 10, 12);
	if (matches(word, 0xffc00000, 0x91000000))
		return true;
	*offset <<= is_quad ? 4 : bit_field(word, 30, 2);
	return matches(word, 0x3b000000, 0x39000000);
}

/* Forgets the registers that may be written. A memory access may write any that it names. */
static void forget_written(struct known_registers *known, uint32_t word)
{
	forget_register(known, bit_field(word, 0, 5));
	if (matches(word, 0x0a000000, 0x08000000) && !matches(word, 0x3b000000, 0x39000000)) {
		forget_register(known, bit_field(word, 5, 5));
		forget_register(known, bit_field(word, 10, 5));
		forget_register(known, bit_field(word, 16, 5));
	}
}

static enum target_form follow_data(const struct llvm_instruction *llvm,
				    struct instruction *instruction)
{
	uint32_t word = llvm->word, base = bit_field(word, 5, 5);
	uint64_t offset;

	if (matches(word, 0x9f000000, 0x10000000)) { /* adr */
		set_target(instruction, instruction->address + adr_offset(word));
		return TARGET_LAST_OPERAND;
	}
	if (matches(word, 0x3b000000, 0x18000000)) { /* ldr of a literal */
		set_target(instruction, instruction->address + word_offset(word, 5, 19));
		return TARGET_LAST_OPERAND;
	}
	if (base != STACK_OR_ZERO && register_is_known(llvm->known, base) &&
	    page_offset(word, &offset)) {
		set_target(instruction, llvm->known->values[base] + offset);
		return TARGET_COMMENT;
	}
	return TARGET_NONE;
}

enum target_form arm64_follow(const struct llvm_instruction *llvm, struct instruction *instruction)
{
	uint32_t word = llvm->word;
	uint64_t distance;

	instruction->flow = direct_flow(word, &distance);
	if (instruction->flow != FLOW_NEXT) {
		set_target(instruction, instruction->address + distance);
		return TARGET_LAST_OPERAND;
	}
	if (matches(word, 0x9f000000, 0x90000000)) {
		/* adrp shows its page, but a name for that would be of an unrelated neighbour. */
		instruction->target = adrp_page(word, instruction->address);
		learn_register(llvm->known, bit_field(word, 0, 5), instruction->target);
		return TARGET_LAST_OPERAND;
	}

	enum target_form form = follow_data(llvm, instruction);

	instruction->flow = indirect_flow(word);
	instruction->is_target_data = instruction->has_target;
	forget_written(llvm->known, word);
	return form;
}
