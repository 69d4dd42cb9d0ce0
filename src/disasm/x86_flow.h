/* The length of an x86 instruction and where control goes from it, without spelling it out. */
#pragma once

#include "base/arch.h"

struct x86_step {
	uint8_t size;
	bool falls_through; /* the next instruction can follow it; a call is taken to return */
	bool is_call, is_jump, is_nop;
	bool has_target;	  /* it is a direct jump */
	bool has_operand_address; /* relative to the instruction pointer */
	int64_t target;		  /* of either, counted from its end */
};

/* Returns false if `code` begins with no instruction. */
bool x86_step_decode(enum arch arch, struct bytes code, struct x86_step *step);
