#include "dataflow/graph.h"

#include "base/limits.h"
#include "base/scan.h"
#include "base/sort.h"

enum {
	MOST_PIECES = 8,
	LARGEST_JUMP_TABLE = 16 * KIB,
};

uint32_t graph_step_from(const struct flow_graph *graph, const struct graph_piece *piece,
			 uint64_t address)
{
	if (address <= piece->symbol.start)
		return piece->first;
	return piece->first + (uint32_t)count_keys_up_to(&graph->steps.items[piece->first],
							 piece->end - piece->first,
							 sizeof(struct graph_step), address - 1);
}

/* Returns the step whose instruction holds `address`, as where a jump skips a lock prefix. */
static uint32_t step_at(const struct flow_graph *graph, uint64_t address)
{
	vec_for_each(piece, &graph->pieces)
		if (address - piece->symbol.start < piece->symbol.size)
			return graph_step_from(graph, piece, address + 1) - 1;
	return NO_STEP;
}

static struct error *add_piece(struct flow_graph *graph, struct global_symbol symbol)
{
	size_t size = (size_t)MIN(symbol.size, INSTRUCTION_MAX_SIZE * LIMIT_TYPED_INSTRUCTIONS);
	AUTO_FREE uint8_t *code = TRY_ALLOC(malloc(size + 1));
	uint32_t first = (uint32_t)graph->steps.count;

	symbol.size = symbol.start + size < size
			      ? 0
			      : graph->image->read(graph->image, symbol.start, code, size);
	TRY(vec_reserve(&graph->steps, MIN(symbol.size / 3, LIMIT_TYPED_INSTRUCTIONS)));
	for (size_t at = 0; at < symbol.size && graph->steps.count <= LIMIT_TYPED_INSTRUCTIONS;) {
		struct graph_step step = { symbol.start + at, .target = NO_STEP,
					   .begins_block = !at };

		effect_decode(graph->convention, (struct bytes){ code + at, symbol.size - at },
			      step.address, &step.effect);
		TRY(vec_push(&graph->steps, step));
		at += step.effect.size;
	}
	return symbol.size ? vec_push(&graph->pieces,
				      (struct graph_piece){ symbol, first,
							    (uint32_t)graph->steps.count })
			   : NULL;
}

/* Returns the name up to ".cold", with which compilers name the part that they move aside. */
static struct slice hot_name(const struct global_symbol *symbol)
{
	const char *name = symbol->name ?: "", *suffix = strstr(name, ".cold");

	return (struct slice){ name, suffix ? (size_t)(suffix - name) : strlen(name) };
}

static bool is_cold(const struct global_symbol *symbol)
{
	return hot_name(symbol).data[hot_name(symbol).size];
}

/* A kernel's tables say where it turns a nop into a jump, or a jump into a nop. */
static void note_patch(struct flow_graph *graph, struct graph_step *step)
{
	struct patch_site site = graph->image->patch_at(graph->image, step->address);

	if (site.kind == PATCH_STATIC_KEY) {
		step->effect.flow = FLOW_BRANCH;
		step->effect.target = site.target;
		step->effect.has_target = true;
		step->effect.is_nop = false;
	} else if (site.kind == PATCH_ALTERNATIVE && step->effect.flow == FLOW_JUMP) {
		step->effect.flow = FLOW_BRANCH;
		step->hides_jump = true;
	}
}

static struct error *add_pieces(struct flow_graph *graph, const struct global_symbol *function)
{
	TRY(add_piece(graph, *function));
	for (size_t i = 0; i < graph->steps.count && graph->pieces.count < MOST_PIECES; i++) {
		struct graph_step *step = &graph->steps.items[i];
		const struct effect *effect = &step->effect;

		if (graph->image->is_kernel && (effect->is_nop || effect->flow == FLOW_JUMP))
			note_patch(graph, step);
		if (!effect->has_target || effect->flow == FLOW_CALL ||
		    step_at(graph, effect->target) != NO_STEP)
			continue;

		struct global_symbol other =
			graph->image->symbol_at(graph->image, effect->target, false);

		if (other.name && (is_cold(&other) || is_cold(function)) &&
		    slices_equal(hot_name(&other), hot_name(function)))
			TRY(add_piece(graph, other));
	}
	return NULL;
}

/* The first call of a kernel's function goes to ftrace, which keeps every register. */
static bool is_ftrace_site(const struct flow_graph *graph, const struct graph_step *step,
			   const char *callee)
{
	return graph->image->is_kernel && graph->entry &&
	       step->address - graph->entry->symbol.start <= 8 &&
	       (!callee || streq(callee, "__fentry__") || starts_with(callee, "ftrace_") ||
		starts_with(callee, "bpf_trampoline"));
}

static void note_callee(const struct flow_graph *graph, struct graph_step *step)
{
	/* Compilers call these without describing them. */
	static const char never_return[] = "__stack_chk_fail __assert_fail abort _Unwind_Resume "
					   "__cxa_throw __cxa_rethrow __clang_call_terminate panic";
	uint64_t target = step->effect.target;
	struct global_symbol symbol = graph->image->symbol_at(graph->image, target, false);

	if (is_ftrace_site(graph, step, symbol.name)) {
		step->effect = (struct effect){ step->effect.size, true, .is_nop = true };
	} else if (symbol.name && slice_is_among(slice_of(symbol.name), never_return)) {
		step->falls_through = false;
	} else if (symbol.name && symbol.start == target && graph->types) {
		struct global callee = graph->types->global_at(graph->types, target, &symbol);

		step->callee = callee.type;
		step->falls_through = !callee.never_returns;
	}
}

/* Marks the cases, if a table of addresses or of distances from itself lies at `table`. */
static void read_jump_table(struct flow_graph *graph, uint64_t table, size_t *work_left)
{
	uint8_t entries[LARGEST_JUMP_TABLE];
	size_t size = graph->image->read(graph->image, table, entries, sizeof(entries));

	for (size_t width = 4; width <= 8; width *= 2) {
		for (size_t i = 0; i < size / width && *work_left; i++, --*work_left) {
			uint64_t target = width == 8
						  ? load_u64(entries, i)
						  : table + sign_extend(load_u32(entries, i), 32);
			uint32_t index = step_at(graph, target);

			if (index == NO_STEP || graph->steps.items[index].address != target)
				break;
			graph->steps.items[index].begins_block = graph->steps.items[index].is_case =
				true;
		}
	}
}

/* Nothing says which constants are jump tables, so each that x86 code may use as one is tried. */
static void find_cases(struct flow_graph *graph)
{
	size_t work_left = 16 * graph->steps.count + LARGEST_JUMP_TABLE;

	vec_for_each(step, &graph->steps) {
		const struct effect *effect = &step->effect;
		uint64_t table = (uint64_t)effect->result.constant;

		if (effect->access_size == 8 && effect->address.scale == 8 && !effect->address.base)
			table = (uint64_t)effect->address.constant;
		else if (!effect->destination || effect->result.base != REGISTER_IMAGE)
			continue;
		if (step_at(graph, table) == NO_STEP)
			read_jump_table(graph, table, &work_left);
	}
}

static void link_steps(struct flow_graph *graph)
{
	bool jumps_indirectly = false;

	vec_for_each(step, &graph->steps) {
		const struct effect *effect = &step->effect;

		step->falls_through = effect->is_decoded && effect->flow != FLOW_JUMP &&
				      effect->flow != FLOW_RETURN && !effect->traps;
		if (effect->has_target && effect->flow == FLOW_CALL)
			note_callee(graph, step);
		else if (effect->has_target)
			step->target = step_at(graph, effect->target);
		if (step->target != NO_STEP)
			graph->steps.items[step->target].begins_block = true;
		if (step < vec_last(&graph->steps) &&
		    (!step->falls_through || effect->flow == FLOW_BRANCH))
			step[1].begins_block = true;
		/* An exception leaves a call for a landing pad. */
		step->hides_jump |= effect->flow == FLOW_CALL || step_jumps_indirectly(step);
		jumps_indirectly |= step_jumps_indirectly(step);
	}
	vec_for_each(piece, &graph->pieces)
		graph->steps.items[piece->end - 1].falls_through = false;
	if (jumps_indirectly && graph->image->arch == ARCH_X86_64)
		find_cases(graph);
}

static struct error *find_blocks(struct flow_graph *graph)
{
	struct graph_step *steps = graph->steps.items;

	for (uint32_t i = 0; i < graph->steps.count; i++) {
		if (steps[i].begins_block)
			TRY(vec_push(&graph->blocks,
				     (struct graph_block){ i, .is_reached = steps[i].is_case,
							   .is_padding = true }));
		steps[i].block = (uint32_t)graph->blocks.count - 1;
		vec_last(&graph->blocks)->end = i + 1;
		vec_last(&graph->blocks)->is_padding &= steps[i].effect.is_nop;
	}
	if (graph->entry)
		graph->blocks.items[steps[graph->entry->first].block].is_reached = true;
	vec_for_each(step, &graph->steps)
		if (step->target != NO_STEP)
			graph->blocks.items[steps[step->target].block].is_reached = true;
	vec_for_each(block, &graph->blocks) {
		struct graph_step *last = &steps[block->end - 1];

		/* WARN() and BUG() trap alike, but WARN() goes on, to code with no label. */
		if (last->effect.traps && graph->image->is_kernel &&
		    block < vec_last(&graph->blocks))
			last->falls_through = !block[1].is_reached;
		block->is_padding &= !block->is_reached;
		if (!block->is_padding && last->falls_through)
			block[1].is_reached = true;
	}
	return NULL;
}

/* A push after the frame has been made is of an argument. */
static void find_prologue(struct flow_graph *graph)
{
	uint8_t stack_pointer = graph->convention->stack_pointer;

	for (uint32_t i = graph->entry->first; i < graph->entry->end; i++) {
		const struct graph_step *step = &graph->steps.items[i], *last = graph->prologue_end;
		const struct effect *effect = &step->effect;
		bool gives_back =
			effect->destination == stack_pointer && !effect->result.index &&
			(effect->result.base != stack_pointer || effect->result.constant > 0);

		if (last && (effect->flow != FLOW_NEXT || gives_back ||
			     (effect->is_stack_operation && !last->effect.is_stack_operation)))
			return;
		if (step_writes(graph, step) & REGISTER_BIT(stack_pointer))
			graph->prologue_end = step;
	}
}

struct error *graph_build(struct flow_graph *graph, const struct global_symbol *function)
{
	TRY(add_pieces(graph, function));
	if (graph->steps.count > LIMIT_TYPED_INSTRUCTIONS || !graph->pieces.count) {
		graph->steps.count = 0;
		return NULL;
	}
	vec_for_each(piece, &graph->pieces)
		if (!graph->entry && !is_cold(&piece->symbol))
			graph->entry = piece;
	link_steps(graph);
	if (graph->entry)
		find_prologue(graph);
	return find_blocks(graph);
}

void graph_free(struct flow_graph *graph)
{
	vec_free(&graph->pieces);
	vec_free(&graph->steps);
	vec_free(&graph->blocks);
}
