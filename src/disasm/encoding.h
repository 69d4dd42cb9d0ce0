/* What a few bytes of code tell without a disassembler. */
#pragma once

#include "base/arch.h"
#include "base/cursor.h"

enum {
	CALL_MAX_SIZE = 7 /* prefixes aside */
};

/* Up to four bytes, in the order in which Arm and RISC-V read them. */
uint32_t first_word(struct bytes code);

/* Arm's and RISC-V's instructions tell their size even if they mean nothing. 0 for others. */
uint8_t encoded_size(enum arch arch, bool is_thumb, struct bytes code);

/* False only if it is certain that the last instruction of `code` is no call. */
bool may_end_in_call(enum arch arch, const uint8_t code[static CALL_MAX_SIZE]);
