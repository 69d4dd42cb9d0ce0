/* What a few bytes of code tell without a disassembler. */
#pragma once

#include "base/arch.h"
#include "base/cursor.h"

enum {
	CALL_MAX_SIZE = 7, /* prefixes aside */
	ARM64_INSTRUCTION_SIZE = 4,
};

#define ARM64_NOP 0xd503201fU

/* Up to four bytes, in the order in which Arm and RISC-V read them. */
uint32_t first_word(struct bytes code);

/* Arm's and RISC-V's instructions tell their size even if they mean nothing. 0 for others. */
uint8_t encoded_size(enum arch arch, bool is_thumb, struct bytes code);

/* False only if it is certain that the last instruction of `code` is no call. */
bool may_end_in_call(enum arch arch, const uint8_t code[static CALL_MAX_SIZE]);

/* bl, or blr with or without pointer authentication. */
bool arm64_is_call(uint32_t word);

/* What an instruction means for control, and for x29 and x30. */
enum arm64_effect {
	ARM64_GOES_ON,
	ARM64_JUMPS,
	ARM64_MAY_JUMP,
	ARM64_RETURNS,
	ARM64_LINKS_RECORD,	/* it points x29 at the stack */
	ARM64_MAY_CHANGE_FRAME, /* it writes either, calls, or goes where it does not say */
};

struct arm64_step {
	enum arm64_effect effect;
	int64_t distance; /* of a jump, from the instruction's start */
};

struct arm64_step arm64_step_of(uint32_t word);
