#include "probe/user_code.h"

#include <inttypes.h>

#include "base/limits.h"
#include "disasm/encoding.h"

enum {
	MOST_CALLEES = 4096,	  /* that are searched for a throw */
	LONGEST_STACK_CHECK = 32, /* bytes at the start of a Go function */
};

/* The instructions of one range of the file, in turn. Their addresses are file offsets. */
struct code_walk {
	struct disassembler *disassembler;
	uint8_t *bytes;
	uint64_t start, next, end;
	struct instruction instruction;
};

static void code_walk_free(struct code_walk *walk)
{
	free(walk->bytes);
}

static struct error *code_walk_begin(struct code_walk *walk, const struct user_code *code,
				     struct file_offset start, uint64_t size)
{
	uint64_t file_size = (uint64_t)code->file->status.st_size;

	size = MIN(size, file_size - MIN(start.value, file_size));
	if (size > LIMIT_FUNCTION_SIZE)
		return error_new(ERROR_LIMIT, "its function is over %zu MiB long",
				 LIMIT_FUNCTION_SIZE / MIB);
	*walk = (struct code_walk){ code->disassembler, TRY_ALLOC(malloc(size + 1)), start.value,
				    start.value, start.value + size };
	return file_read_at(code->file, start.value, walk->bytes, size);
}

static bool code_walk_next(struct code_walk *walk)
{
	if (walk->next >= walk->end)
		return false;
	disassemble_next(
		walk->disassembler,
		(struct bytes){ walk->bytes + (walk->next - walk->start), walk->end - walk->next },
		walk->next, &walk->instruction);
	walk->next += walk->instruction.size;
	return true;
}

bool user_code_covers(const struct user_code *code, struct file_offset offset)
{
	vec_for_each(segment, &code->elf->segments)
		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
		    offset.value - segment->p_offset < segment->p_filesz)
			return true;
	return false;
}

/*
 * x86 kernels have decided by the opcode byte alone whether to emulate an instruction as a jump, a
 * call, a push or a nop, and so did the wrong thing for a vector instruction with such a byte.
 */
static bool may_be_misread(const struct user_code *code, const struct instruction *instruction)
{
	uint8_t first = instruction->bytes[0];
	size_t prefix = first == 0xc5 ? 2 : first == 0xc4 ? 3 : first == 0x62 ? 4 : 0;
	uint8_t opcode = instruction->bytes[prefix];

	return arch_is_x86(code->elf->arch) && prefix &&
	       ((opcode & 0xf0) == 0x70 || (opcode & 0xf8) == 0x50 || opcode == 0x90 ||
		opcode == 0xe8 || opcode == 0xe9 || opcode == 0xeb);
}

struct error *user_code_check(const struct user_code *code, struct code_place *place, bool may_move)
{
	const struct symbol *function = &place->function;
	uint64_t offset = place->offset.value, start = function->offset.value;
	const char *name = function->name ?: "its function";
	AUTO(code_walk_free) struct code_walk walk = { 0 };

	if (!user_code_covers(code, place->offset))
		return error_new(ERROR_USAGE, "the file has no code at the offset 0x%" PRIx64,
				 offset);
	if (!function->size)
		return error_new(
			ERROR_USAGE,
			"no symbol or unwind table shows a function at the offset 0x%" PRIx64
			", so no instruction is known to start there",
			offset);
	if (code->elf->arch == ARCH_ARM64)
		return offset % ARM64_INSTRUCTION_SIZE
			       ? error_new(ERROR_USAGE, "an instruction starts at a multiple of 4")
			       : NULL;
	TRY(code_walk_begin(&walk, code, function->offset, offset - start + INSTRUCTION_MAX_SIZE));
	while (code_walk_next(&walk) && walk.instruction.is_decoded && walk.next <= offset)
		continue;
	if (!walk.instruction.is_decoded)
		return error_new(ERROR_UNSUPPORTED,
				 "%s+0x%" PRIx64 " is no instruction, so no later one is known",
				 name, walk.instruction.address - start);
	if (walk.instruction.address != offset)
		return error_new(ERROR_USAGE,
				 "%s+0x%" PRIx64 " is within an instruction; the nearest start at "
				 "+0x%" PRIx64 " and +0x%" PRIx64,
				 name, offset - start, walk.instruction.address - start,
				 walk.next - start);
	if (!may_be_misread(code, &walk.instruction))
		return NULL;
	if (!may_move || walk.next - start >= function->size)
		return error_new(ERROR_UNSUPPORTED,
				 "some kernels run `%s` wrongly under a probe; use %s+0x%" PRIx64,
				 walk.instruction.text, name, walk.next - start);
	place->offset = FILE_OFFSET(walk.next);
	return user_code_check(code, place, false);
}

struct error *user_code_check_nop(const struct user_code *code, struct file_offset offset)
{
	static const uint8_t arm64_nop[] = { 0x1f, 0x20, 0x03, 0xd5 };
	AUTO(code_walk_free) struct code_walk walk = { 0 };
	bool is_nop = user_code_covers(code, offset);

	TRY(code_walk_begin(&walk, code, offset, INSTRUCTION_MAX_SIZE));
	if (code->elf->arch == ARCH_ARM64)
		is_nop &= walk.end - walk.start >= sizeof(arm64_nop) &&
			  memcmp(walk.bytes, arm64_nop, sizeof(arm64_nop)) == 0;
	else
		is_nop &= code_walk_next(&walk) && strstr(walk.instruction.text, "nop");
	return is_nop ? NULL
		      : error_new(ERROR_BAD_INPUT,
				  "the marker's note points at the offset 0x%" PRIx64
				  ", where the file has no nop",
				  offset.value);
}

void function_survey_free(struct function_survey *survey)
{
	vec_free(&survey->returns.list);
	vec_free(&survey->pointers.list);
	vec_free(&survey->callees.list);
}

struct survey_state {
	const struct user_code *code;
	const struct symbol *function;
	struct function_survey *survey;
	struct symbol cold; /* the function's other part, once a jump has led there */
	/* The leading branches that have one target, which in Go test for stack space. */
	struct file_offset after_last_check;
	uint64_t check_target;
};

static struct error *see_jump(struct survey_state *state, const struct symbol *part,
			      const struct instruction *jump)
{
	const struct symbol *function = state->function;
	struct symbol target;

	if (!jump->has_target || jump->is_target_data) {
		state->survey->may_leave_by_jump = true;
		return NULL;
	}
	state->survey->loops_to_start |= jump->target == function->offset.value;
	if (jump->target - function->offset.value < function->size ||
	    jump->target - part->offset.value < part->size)
		return NULL;
	TRY(object_symbol_at(state->code->object, (struct place){ FILE_OFFSET(jump->target) },
			     &target));
	if (target.name && ends_with(target.name, ".cold") && part == function &&
	    (!state->cold.name || state->cold.name == target.name)) {
		state->cold = target;
		return NULL;
	}
	state->survey->may_leave_by_jump = true;
	return vec_push(&state->survey->callees.list, FILE_OFFSET(jump->target));
}

static struct error *see_instruction(struct survey_state *state, const struct symbol *part,
				     const struct instruction *instruction)
{
	struct function_survey *survey = state->survey;
	struct file_offset here = FILE_OFFSET(instruction->address);
	struct symbol target = { 0 };

	survey->may_leave_by_jump |= !instruction->is_decoded;
	if (instruction->flow == FLOW_RETURN)
		return vec_push(&survey->returns.list, here);
	if (instruction->flow == FLOW_BRANCH && !survey->makes_calls &&
	    here.value - part->offset.value < LONGEST_STACK_CHECK &&
	    (!state->after_last_check.value || instruction->target == state->check_target)) {
		state->after_last_check = FILE_OFFSET(here.value + instruction->size);
		state->check_target = instruction->target;
	}
	if (instruction->flow == FLOW_JUMP || instruction->flow == FLOW_BRANCH)
		return see_jump(state, part, instruction);
	survey->makes_calls |= instruction->flow == FLOW_CALL;
	survey->calls_itself |= instruction->flow == FLOW_CALL && instruction->has_target &&
				instruction->target == state->function->offset.value;
	if (instruction->flow == FLOW_CALL && instruction->has_target &&
	    !instruction->is_target_data)
		TRY(vec_push(&survey->callees.list, FILE_OFFSET(instruction->target)));
	else
		survey->calls_by_pointer |= instruction->flow == FLOW_CALL;
	if (instruction->has_target)
		TRY(object_symbol_at(state->code->object,
				     (struct place){ FILE_OFFSET(instruction->target) }, &target));
	if (instruction->flow == FLOW_CALL && starts_with(target.name ?: "", "runtime.morestack"))
		survey->after_stack_check = state->after_last_check;
	if (instruction->flow == FLOW_NEXT && target.size &&
	    target.offset.value == instruction->target)
		return vec_push(&survey->pointers.list, target.offset);
	return NULL;
}

static struct error *survey_part(struct survey_state *state, const struct symbol *part)
{
	AUTO(code_walk_free) struct code_walk walk = { 0 };

	TRY(code_walk_begin(&walk, state->code, part->offset, part->size));
	while (code_walk_next(&walk))
		TRY(see_instruction(state, part, &walk.instruction));
	return NULL;
}

struct error *user_code_survey(const struct user_code *code, const struct symbol *function,
			       struct function_survey *survey)
{
	struct survey_state state = { code, function, survey };

	if (!code->disassembler || function->size > LIMIT_FUNCTION_SIZE) {
		survey->makes_calls = survey->may_leave_by_jump = true;
		return NULL;
	}
	TRY(survey_part(&state, function));
	return state.cold.name ? survey_part(&state, &state.cold) : NULL;
}

static bool throws(const char *name)
{
	return starts_with(name, "__cxa_throw") || starts_with(name, "__cxa_rethrow") ||
	       starts_with(name, "_Unwind_R") ||
	       (starts_with(name, "_Z") && ends_with(name, "@plt"));
}

struct error *user_code_may_throw(const struct user_code *code, struct function_survey *survey,
				  bool *may_throw)
{
	AUTO(function_survey_free) struct function_survey all = { .callees = survey->callees };
	AUTO(table_free) struct table seen = { 0 };
	struct symbol callee;

	survey->callees = (struct code_offsets){ 0 };
	*may_throw = survey->calls_by_pointer;
	while (!*may_throw && all.callees.list.count) {
		struct place target = { all.callees.list.items[--all.callees.list.count] };

		TRY(object_symbol_at(code->object, target, &callee));
		if (table_get(&seen, callee.offset.value))
			continue;
		TRY(table_add(&seen, callee.offset.value, code));
		TRY(user_code_survey(code, &callee, &all));
		*may_throw = !callee.size || throws(callee.name ?: "") || all.calls_by_pointer ||
			     seen.count > MOST_CALLEES;
	}
	return NULL;
}
