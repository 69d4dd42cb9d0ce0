/* Answers simple questions about machine code from its bit patterns, without a disassembler. */
#pragma once

#include "base/arch.h"
#include "base/cursor.h"

enum {
	CALL_MAX_SIZE = 7, /* of an x86 call, without prefixes */
	ARM64_INSTRUCTION_SIZE = 4,
};

#define ARM64_NOP 0xd503201fU

/* Returns up to four bytes of `code` as a little-endian word, as Arm and RISC-V read them. */
uint32_t first_word(struct bytes code);

/* Returns the size of an Arm or RISC-V instruction, valid or not, and 0 on other CPUs. */
uint8_t encoded_size(enum arch arch, bool is_thumb, struct bytes code);

/* Returns false only if the instruction that ends `code` is certainly not a call. */
bool may_end_in_call(enum arch arch, const uint8_t code[static CALL_MAX_SIZE]);

/* Whether `word` is bl, or blr with or without pointer authentication. */
bool arm64_is_call(uint32_t word);

/* The effect of an instruction on control flow, and on the frame registers x29 and x30. */
enum arm64_effect {
	ARM64_GOES_ON,
	ARM64_JUMPS,
	ARM64_MAY_JUMP,
	ARM64_RETURNS,
	ARM64_LINKS_RECORD,	/* it points x29 at the stack */
	ARM64_MAY_CHANGE_FRAME, /* it writes x29 or x30, calls, traps or jumps indirectly */
};

struct arm64_step {
	enum arm64_effect effect;
	int64_t distance; /* of a jump, from the instruction's start */
};

struct arm64_step arm64_step_of(uint32_t word);
