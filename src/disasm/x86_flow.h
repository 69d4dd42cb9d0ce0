/* Decodes only the length and the control flow of an x86 instruction, and makes no text. */
#pragma once

#include "base/arch.h"

struct x86_step {
	uint8_t size;
	bool falls_through; /* the next instruction can follow it; a call is taken to return */
	bool is_call, is_jump, is_nop;
	bool has_target;	  /* it is a direct jump */
	bool has_operand_address; /* it has a rip-relative operand */
	int64_t target;		  /* of the jump or the operand, from the instruction's end */
};

/* Returns false if `code` begins with no instruction. */
bool x86_step_decode(enum arch arch, struct bytes code, struct x86_step *step);
