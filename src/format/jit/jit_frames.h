/* Unwind rules for generated code: from a jitdump's tables, and for CPython's trampolines. */
#pragma once

#include "format/dwarf/cfi/unwind_rule.h"
#include "format/jit/jitdump.h"

/* A rule with room for its registers. `rule.saved` points at `saved`. */
struct jit_rule {
	struct unwind_rule rule;
	struct register_recovery saved[UNWIND_REGISTERS];
};

/* Finds the rule at `offset` in the code of a load record. It borrows from the dump. */
bool jitdump_rule_at(const struct jit_details *details, enum arch arch, uint64_t offset,
		     struct jit_rule *rule);

/*
 * Under `-X perf`, CPython calls each function through its own copy of a few instructions, and
 * lists the copy in its perf map. The entry's size tells which instructions they are.
 */
static inline bool has_python_name(const struct jit_code *code)
{
	return code->name && starts_with(code->name, "py::");
}

/* Returns false unless an instruction of such a trampoline begins at `offset`, or its call ends. */
bool python_trampoline_rule_at(const struct jit_code *code, enum arch arch, uint64_t offset,
			       struct jit_rule *rule);
