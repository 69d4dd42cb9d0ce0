#include "disasm/code_map.h"

#include "disasm/x86_flow.h"

static void mark_instruction(uint8_t *marks, const struct x86_step *step)
{
	bool is_patch_site = step->is_call || step->is_jump || step->is_nop;

	marks[0] |= CODE_BEGINS_INSTRUCTION;
	for (size_t i = 1; i < step->size; i++)
		marks[i] |= CODE_INSIDE_INSTRUCTION | (is_patch_site ? CODE_IN_PATCH_SITE : 0);
	if (step->is_call)
		marks[step->size] |= CODE_FOLLOWS_CALL;
}

static bool decode_at(enum arch arch, struct bytes function, size_t at, struct x86_step *step)
{
	return x86_step_decode(arch, (struct bytes){ function.data + at, function.size - at },
			       step);
}

static struct error *trace_block(struct code_map *map, enum arch arch, struct bytes function,
				 size_t at)
{
	struct x86_step step = { .falls_through = true };

	while (step.falls_through && at < function.size &&
	       !(map->marks.items[at] & CODE_BEGINS_INSTRUCTION) &&
	       decode_at(arch, function, at, &step)) {
		mark_instruction(&map->marks.items[at], &step);
		at += step.size;
		map->has_indirect_jump |=
			step.is_jump && !step.has_target && !step.has_operand_address;
		if (step.has_target)
			TRY(vec_push(&map->targets, at + (size_t)step.target));
	}
	return NULL;
}

static bool is_unmarked(const uint8_t *marks, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (marks[i] & (CODE_BEGINS_INSTRUCTION | CODE_INSIDE_INSTRUCTION))
			return false;
	return true;
}

/*
 * Decodes from the first byte to the last, and marks what the trace left out. Compiled code gives
 * no sign of data: it agrees with the trace, and only branches to its instructions point into it.
 */
static struct error *sweep(struct code_map *map, enum arch arch, struct bytes function,
			   bool *is_all_code)
{
	uint8_t *marks = map->marks.items;
	struct x86_step step;

	*is_all_code = false;
	for (size_t at = 0; at < function.size; at += step.size) {
		if (!decode_at(arch, function, at, &step))
			return NULL;

		size_t target = at + step.size + (size_t)step.target;

		if (step.has_operand_address && target && target < function.size)
			return NULL;
		if (marks[at] & CODE_BEGINS_INSTRUCTION)
			continue;
		if (!is_unmarked(&marks[at], step.size))
			return NULL;
		marks[at] |= CODE_IS_INFERRED | CODE_BEGINS_INSTRUCTION;
		memset(&marks[at + 1], CODE_IS_INFERRED | CODE_INSIDE_INSTRUCTION, step.size - 1U);
		if (step.has_target && target < function.size)
			TRY(vec_push(&map->targets, target));
	}
	vec_for_each(target, &map->targets)
		if (!(marks[*target] & CODE_BEGINS_INSTRUCTION))
			return NULL;
	*is_all_code = true;
	return NULL;
}

static struct error *infer_cases(struct code_map *map, enum arch arch, struct bytes function)
{
	bool is_all_code;

	TRY(sweep(map, arch, function, &is_all_code));
	vec_for_each(marks, &map->marks)
		if (!is_all_code && *marks & CODE_IS_INFERRED)
			*marks &= CODE_FOLLOWS_CALL;
	return NULL;
}

struct error *code_map_trace(struct code_map *map, enum arch arch, struct bytes function)
{
	map->marks.count = map->targets.count = 0;
	map->has_indirect_jump = false;
	TRY(vec_resize(&map->marks, function.size + 1));
	TRY(vec_push(&map->targets, 0));
	while (map->targets.count)
		TRY(trace_block(map, arch, function, map->targets.items[--map->targets.count]));
	return map->has_indirect_jump ? infer_cases(map, arch, function) : NULL;
}

void code_map_free(struct code_map *map)
{
	vec_free(&map->marks);
	vec_free(&map->targets);
}
