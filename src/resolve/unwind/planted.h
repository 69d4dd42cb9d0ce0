/*
 * Tells a return address that no call pushed. Code that starts a fiber plants one on the new stack,
 * for the fiber's entry function to return to, so it marks the root of that stack.
 */
#pragma once

#include "machine/thread_context.h"
#include "resolve/unwind/state.h"

enum planted_return {
	PLANTED_NO,
	PLANTED_IF_RETURNED_TO, /* a function pointer, which a wrong rule may read, looks the same
				 */
	PLANTED_BY_MAKECONTEXT, /* glibc's exit from a fiber, to which nothing else points */
};

/*
 * Judges the return address that follows the byte at `before`, whose rule is `rule` or NULL. Nearly
 * all lie inside a function that has rules, and then no code or symbol is read.
 */
MUST_CHECK struct error *planted_return_after(const struct unwind_abi *abi,
					      const struct mapped_address *before,
					      const struct unwind_rule *rule,
					      enum planted_return *answer);

/* Whether the rule is that of a function's first instruction, from where no call can be made. */
bool unwind_rule_is_frameless(const struct unwind_abi *abi, const struct unwind_rule *rule);
