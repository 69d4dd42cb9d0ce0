/*
 * Reads the code that a uprobe is to be put in. The kernel writes a breakpoint wherever it is told
 * to, and anywhere but at the start of an instruction that corrupts the program.
 */
#pragma once

#include "disasm/disasm.h"
#include "object/user/sources.h"
#include "probe/location.h"

struct user_code {
	const struct file *file; /* read afresh, since a mapping would show other probes */
	const struct elf_file *elf;
	struct object *object;
	struct disassembler
		*disassembler; /* NULL if there is none for arm64, which can do without */
};

struct code_offsets {
	VEC(struct file_offset) list;
};

/* What a function's instructions show. A zeroed struct is empty. */
struct function_survey {
	struct code_offsets returns;
	struct code_offsets pointers; /* to other code, as an IFUNC's resolver returns them */
	struct code_offsets callees;  /* the targets of its direct calls and tail calls */
	bool makes_calls, calls_itself, calls_by_pointer;
	bool may_leave_by_jump; /* a tail call, or a jump that cannot be followed */
	bool loops_to_start;
	/* In Go, what follows the test for stack space. The start runs again once there is more. */
	struct file_offset after_stack_check;
};

void function_survey_free(struct function_survey *survey);

/* Whether the file has code at the offset. */
bool user_code_covers(const struct user_code *code, struct file_offset offset);
/*
 * Fails unless an instruction that is safe to probe is known to start at the place. With
 * `may_move`, the place moves past one that is not safe.
 */
MUST_CHECK struct error *user_code_check(const struct user_code *code, struct code_place *place,
					 bool may_move);
/* Fails unless the offset has the nop of an SDT marker. */
MUST_CHECK struct error *user_code_check_nop(const struct user_code *code,
					     struct file_offset offset);
MUST_CHECK struct error *user_code_survey(const struct user_code *code,
					  const struct symbol *function,
					  struct function_survey *survey);
/*
 * Finds whether an exception or a panic may come out of the surveyed code. That is so if its calls
 * lead to a throw, to the C++ of a library or to a call by pointer. It uses up the survey's
 * callees.
 */
MUST_CHECK struct error *user_code_may_throw(const struct user_code *code,
					     struct function_survey *survey, bool *may_throw);
