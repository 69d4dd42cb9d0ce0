/* LLVM spells a compressed instruction as its full form, so the text serves for both. */
#include "disasm/llvm.h"

enum riscv_opcode {
	OPCODE_LOAD = 0x03,
	OPCODE_LOAD_FLOAT = 0x07,
	OPCODE_IMMEDIATE = 0x13,
	OPCODE_AUIPC = 0x17,
	OPCODE_STORE = 0x23,
	OPCODE_STORE_FLOAT = 0x27,
	OPCODE_BRANCH = 0x63,
	OPCODE_JALR = 0x67,
};

static enum instruction_flow flow_of(const struct llvm_instruction *llvm)
{
	const char *mnemonic = llvm->mnemonic;

	if (streq(mnemonic, "j") || streq(mnemonic, "jr"))
		return FLOW_JUMP;
	if (streq(mnemonic, "jal") || streq(mnemonic, "jalr"))
		return starts_with(llvm->operands, "zero,") ? FLOW_JUMP : FLOW_CALL;
	if (streq(mnemonic, "ret") || streq(mnemonic, "sret") || streq(mnemonic, "mret"))
		return FLOW_RETURN;
	if (bit_field(llvm->word, 0, 7) == OPCODE_BRANCH || streq(mnemonic, "beqz") ||
	    streq(mnemonic, "bnez"))
		return FLOW_BRANCH;
	return FLOW_NEXT;
}

/* Finds the offset that a 32-bit instruction adds to the auipc result in its base register. */
static bool low_offset(const struct llvm_instruction *llvm, uint64_t *offset)
{
	uint32_t word = llvm->word, immediate = bit_field(word, 20, 12);
	uint32_t split_immediate = bit_field(word, 25, 7) << 5 | bit_field(word, 7, 5);
	uint32_t opcode = bit_field(word, 0, 7);
	bool is_store = opcode == OPCODE_STORE || opcode == OPCODE_STORE_FLOAT;

	*offset = sign_extend(is_store ? split_immediate : immediate, 12);
	if (opcode == OPCODE_IMMEDIATE)
		return bit_field(word, 12, 3) == 0; /* addi */
	if (llvm->mnemonic[0] == 'v')
		return false; /* vector accesses share the opcodes, and have no offset */
	return is_store || opcode == OPCODE_LOAD || opcode == OPCODE_LOAD_FLOAT ||
	       opcode == OPCODE_JALR;
}

/* A compressed instruction has its destination in one of three fields, so all are forgotten. */
static void forget_written(struct known_registers *known, uint32_t word, bool is_compressed)
{
	forget_register(known, bit_field(word, 7, 5));
	if (is_compressed) {
		forget_register(known, 8 + bit_field(word, 7, 3));
		forget_register(known, 8 + bit_field(word, 2, 3));
	}
}

enum target_form riscv_follow(const struct llvm_instruction *llvm, struct instruction *instruction)
{
	uint32_t word = llvm->word, base = bit_field(word, 15, 5), result = bit_field(word, 7, 5);
	uint64_t offset;

	instruction->flow = flow_of(llvm);
	if (instruction->flow == FLOW_BRANCH || streq(llvm->mnemonic, "j") ||
	    streq(llvm->mnemonic, "jal")) {
		set_target(instruction, instruction->address + last_number(llvm->operands));
		return TARGET_LAST_OPERAND;
	}
	if (register_is_known(llvm->known, base) && low_offset(llvm, &offset)) {
		set_target(instruction, llvm->known->values[base] + offset);
		instruction->is_target_data = instruction->flow == FLOW_NEXT;
	}
	forget_written(llvm->known, word, instruction->size == 2);
	if (bit_field(word, 0, 7) == OPCODE_AUIPC && result)
		learn_register(llvm->known, result,
			       instruction->address + sign_extend(word & 0xfffff000, 32));
	return instruction->has_target ? TARGET_COMMENT : TARGET_NONE;
}
