/* How to find the caller's registers at one address. Registers have their DWARF numbers. */
#pragma once

#include "base/macros.h"

/* arm64's x0 to x30 and sp, then a place for its pc. x86 has fewer. */
#define UNWIND_REGISTERS 33

/* Archives store these values, so none may change. */
enum recovery_kind {
	RECOVER_UNCHANGED = 0,
	RECOVER_UNDEFINED = 1,
	RECOVER_AT_CFA = 2,	     /* it is stored at the CFA plus `offset` */
	RECOVER_FROM_CFA = 3,	     /* it is the CFA plus `offset` */
	RECOVER_FROM_REGISTER = 4,   /* it is the register `source` plus `offset` */
	RECOVER_AT_EXPRESSION = 5,   /* it is stored where the expression says */
	RECOVER_FROM_EXPRESSION = 6, /* it is what the expression says */
};

/* It has no padding, so that equal rules have equal bytes. */
struct recovery {
	uint8_t kind; /* enum recovery_kind */
	uint8_t target, source;
	uint8_t expression_size;
	int32_t offset;
	const uint8_t *expression;
};

struct unwind_rule {
	uint8_t return_register;
	bool is_outermost;
	bool is_signal_frame; /* its "caller" was interrupted, and made no call */
	bool only_loads;      /* if set, all of `saved` are RECOVER_AT_CFA: a quicker case */
	uint8_t saved_count;
	struct recovery cfa;	      /* the caller's stack pointer */
	const struct recovery *saved; /* other registers keep their values */
};
