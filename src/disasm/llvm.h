/*
 * What llvm.c shares with arm.c, arm64.c and riscv.c. LLVM's C interface yields only a size and a
 * line of text, so each of those files works out the control flow and the target for its
 * architecture.
 */
#pragma once

#include "disasm/backend.h"

/* Registers that an earlier instruction set to the upper part of an address. */
struct known_registers {
	uint32_t mask;
	uint64_t values[32];
};

struct llvm_instruction {
	const char *mnemonic, *operands;
	uint32_t word; /* its first four bytes, little-endian */
	bool is_thumb;
	struct known_registers *known;
};

/* How an instruction that has a target shows it. */
enum target_form {
	TARGET_NONE,
	TARGET_LAST_OPERAND, /* in place of LLVM's offset */
	TARGET_COMMENT,
};

/*
 * Each *_follow() sets the instruction's `flow`, `target`, `has_target` and `is_target_data`, and
 * returns how the caller is to print the target.
 */
enum target_form arm64_follow(const struct llvm_instruction *llvm, struct instruction *instruction);
enum target_form arm_follow(const struct llvm_instruction *llvm, struct instruction *instruction);
enum target_form riscv_follow(const struct llvm_instruction *llvm, struct instruction *instruction);

static inline const char *last_operand(const char *operands)
{
	const char *space = strrchr(operands, ' ');

	return space ? space + 1 : operands;
}

/* Parses a last operand such as "#-12" or "24". A negative one is in two's complement. */
static inline uint64_t last_number(const char *operands)
{
	const char *last = last_operand(operands);

	return (uint64_t)strtoll(last + (*last == '#'), NULL, 0);
}

static inline uint32_t bit_field(uint32_t word, unsigned lowest, unsigned count)
{
	return (word >> lowest) & ((1U << count) - 1);
}

static inline bool register_is_known(const struct known_registers *known, unsigned number)
{
	return known->mask >> number & 1;
}

static inline void learn_register(struct known_registers *known, unsigned number, uint64_t value)
{
	known->mask |= 1U << number;
	known->values[number] = value;
}

static inline void forget_register(struct known_registers *known, unsigned number)
{
	known->mask &= ~(1U << number);
}
