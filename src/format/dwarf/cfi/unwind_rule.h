/* An unwind rule says how to find the caller's registers, by DWARF number, at one address. */
#pragma once

#include "base/macros.h"

/* arm64's VG, the length of an SVE vector in units of 8 bytes, is the highest register needed. */
#define ARM64_VECTOR_GRANULES 46
#define UNWIND_REGISTERS (ARM64_VECTOR_GRANULES + 1)

/* Where the caller's value of a register is. Archives store these values, so none may change. */
enum recovery_kind {
	RECOVER_UNCHANGED = 0,
	RECOVER_UNDEFINED = 1,
	RECOVER_AT_CFA = 2,	     /* stored at the CFA plus `offset` */
	RECOVER_FROM_CFA = 3,	     /* equal to the CFA plus `offset` */
	RECOVER_FROM_REGISTER = 4,   /* equal to the register `source` plus `offset` */
	RECOVER_AT_EXPRESSION = 5,   /* stored at the expression's value */
	RECOVER_FROM_EXPRESSION = 6, /* equal to the expression's value */
	RECOVER_AT_REGISTER = 7,     /* stored at the register `source` plus `offset` */
};

/* How to recover one register. The struct has no padding, so equal rules have equal bytes. */
struct register_recovery {
	uint8_t kind; /* enum recovery_kind */
	uint8_t target, source;
	uint8_t expression_size;
	int32_t offset;
	const uint8_t *expression;
};

struct unwind_rule {
	uint8_t return_register;
	bool is_outermost;
	bool is_signal_frame; /* the "caller" was interrupted, and made no call */
	bool switches_stack;  /* if the rule leads nowhere, the caller is on another stack */
	bool ends_function;   /* the address is the last byte of its function */
	bool only_loads;      /* all of `saved` are RECOVER_AT_CFA, which has a fast path */
	uint8_t saved_count;
	struct register_recovery cfa;	       /* the caller's stack pointer */
	const struct register_recovery *saved; /* other registers keep their values */
};

/* Gives a rule those of all `registers` that change. They are copied to `saved`. */
static inline void
unwind_rule_list_saved(struct unwind_rule *rule,
		       const struct register_recovery registers[UNWIND_REGISTERS],
		       struct register_recovery saved[UNWIND_REGISTERS])
{
	rule->only_loads = true;
	rule->saved = saved;
	rule->saved_count = 0;
	for (uint8_t number = 0; number < UNWIND_REGISTERS; number++) {
		if (registers[number].kind != RECOVER_UNCHANGED) {
			saved[rule->saved_count] = registers[number];
			saved[rule->saved_count++].target = number;
			rule->only_loads &= registers[number].kind == RECOVER_AT_CFA;
		}
	}
}
