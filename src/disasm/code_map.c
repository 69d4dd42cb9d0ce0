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

static struct error *trace_block(struct code_map *map, enum arch arch, struct bytes function,
				 size_t at)
{
	struct x86_step step = { .falls_through = true };

	while (step.falls_through && at < function.size &&
	       !(map->marks.items[at] & CODE_BEGINS_INSTRUCTION) &&
	       x86_step_decode(arch, (struct bytes){ function.data + at, function.size - at },
			       &step)) {
		mark_instruction(&map->marks.items[at], &step);
		at += step.size;
		if (step.has_target)
			TRY(vec_push(&map->unvisited, at + (size_t)step.target));
	}
	return NULL;
}

struct error *code_map_trace(struct code_map *map, enum arch arch, struct bytes function)
{
	map->marks.count = map->unvisited.count = 0;
	TRY(vec_resize(&map->marks, function.size + 1));
	TRY(vec_push(&map->unvisited, 0));
	while (map->unvisited.count)
		TRY(trace_block(map, arch, function, map->unvisited.items[--map->unvisited.count]));
	return NULL;
}

void code_map_free(struct code_map *map)
{
	vec_free(&map->marks);
	vec_free(&map->unvisited);
}
