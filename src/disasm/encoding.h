/* What a few bytes of code tell without a disassembler. */
#pragma once

#include "base/arch.h"
#include "base/cursor.h"

enum {
	CALL_MAX_SIZE = 7, /* prefixes aside */
	ARM64_INSTRUCTION_SIZE = 4,
	ARM64_FRAME_POINTER = 29,
	ARM64_LINK_REGISTER = 30,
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

/*
 * Whether the arm64 code that follows an address shows that its function has no frame record there:
 * it returns, or links one, before anything can have changed x29 or x30.
 */
bool arm64_lacks_frame_record(struct bytes code);
