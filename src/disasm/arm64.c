#include "disasm/llvm.h"

enum {
	STACK_OR_ZERO = 31
};

static bool matches(uint32_t word, uint32_t mask, uint32_t pattern)
{
	return (word & mask) == pattern;
}

static uint64_t word_offset(uint32_t word, unsigned lowest, unsigned count)
{
	return sign_extend(bit_field(word, lowest, count), count) * 4;
}

static uint64_t adr_offset(uint32_t word)
{
	return sign_extend(bit_field(word, 5, 19) << 2 | bit_field(word, 29, 2), 21);
}

static bool follow_direct_branch(uint32_t word, struct instruction *instruction)
{
	uint64_t offset;

	if (matches(word, 0x7c000000, 0x14000000)) { /* b, bl */
		instruction->flow = word >> 31 ? FLOW_CALL : FLOW_JUMP;
		offset = word_offset(word, 0, 26);
	} else if (matches(word, 0xff000000, 0x54000000) || /* b.cond */
		   matches(word, 0x7e000000, 0x34000000)) { /* cbz, cbnz */
		instruction->flow = FLOW_BRANCH;
		offset = word_offset(word, 5, 19);
	} else if (matches(word, 0x7e000000, 0x36000000)) { /* tbz, tbnz */
		instruction->flow = FLOW_BRANCH;
		offset = word_offset(word, 5, 14);
	} else {
		return false;
	}
	set_target(instruction, instruction->address + offset);
	return true;
}

/* Classifies br, blr, ret and eret, with or without pointer authentication. */
static enum instruction_flow indirect_flow(uint32_t word)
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

	if (follow_direct_branch(word, instruction))
		return TARGET_LAST_OPERAND;
	if (matches(word, 0x9f000000, 0x90000000)) {
		/* adrp shows its page, but a name for that would be of an unrelated neighbour. */
		instruction->target = (instruction->address & ~0xfffULL) + (adr_offset(word) << 12);
		learn_register(llvm->known, bit_field(word, 0, 5), instruction->target);
		return TARGET_LAST_OPERAND;
	}

	enum target_form form = follow_data(llvm, instruction);

	instruction->flow = indirect_flow(word);
	instruction->is_target_data = instruction->has_target;
	forget_written(llvm->known, word);
	return form;
}
