#include "base/sort.h"
#include "dataflow/state.h"

enum {
	/* The functions of Linux and CPython need a tenth of this at most. */
	WORK_PER_STEP = 4096,
	WORK_OF_RUNNING = 16,
};

/* The state at the start of a block, or at any of the jumps that the code does not show. */
struct flow_node {
	bool is_reached, has_changed;
	struct machine_state state;
};

struct flow {
	struct flow_context context;
	struct flow_node *blocks;
	struct flow_node indirect_jumps, hidden_jumps;
	VEC(struct memory_access) accesses;
};

static void flow_free(struct flow *flow)
{
	graph_free(&flow->context.graph);
	declarations_free(&flow->context.declarations);
	table_free(&flow->context.globals);
	arena_free(&flow->context.arena);
	free(flow->blocks);
	vec_free(&flow->accesses);
}

static void state_copy(struct machine_state *to, const struct machine_state *from)
{
	memcpy(to, from,
	       offsetof(struct machine_state, slots) + from->slot_count * sizeof(*from->slots));
}

static void flow_into(struct flow *flow, struct flow_node *node, const struct machine_state *state,
		      const struct graph_step *step)
{
	if (node->is_reached)
		node->has_changed |= state_meet(&flow->context, &node->state, state, step);
	else
		state_copy(&node->state, state);
	node->has_changed |= !node->is_reached;
	node->is_reached = true;
}

static void flow_to_step(struct flow *flow, const struct machine_state *state,
			 const struct graph_step *step)
{
	flow_into(flow, &flow->blocks[step->block], state, step);
}

static struct value stack_at_entry(const struct flow *flow)
{
	return (struct value){ BASE_STACK,
			       .offset = flow->context.graph.convention->stack_at_entry };
}

/* A jump out of a function that has given up its frame is a tail call. */
static void note_hidden_jump(struct flow *flow, const struct machine_state *state,
			     const struct graph_step *step)
{
	const struct flow_graph *graph = &flow->context.graph;

	if (step_jumps_indirectly(step))
		flow_into(flow, &flow->indirect_jumps, state, graph->steps.items);
	if (!graph->prologue_end ||
	    !values_are_equal(state->registers[graph->convention->stack_pointer],
			      stack_at_entry(flow)))
		flow_into(flow, &flow->hidden_jumps, state, graph->steps.items);
}

static enum skid_cause skid_at(const struct flow_graph *graph, const struct graph_step *step)
{
	if (step == graph->steps.items || step->effect.repeats)
		return SKID_FROM_ITSELF;

	const struct effect *before = &step[-1].effect;
	bool calls_through_memory = before->flow == FLOW_CALL && !before->is_stack_operation;

	if (step[-1].falls_through && before->access_size &&
	    (step->begins_block || calls_through_memory))
		return SKID_UNCLEAR;
	return step->begins_block ? SKID_FROM_ITSELF : SKID_FROM_BEFORE;
}

static struct error *note_access(struct flow *flow, struct machine_state *state,
				 const struct graph_step *step)
{
	const struct flow_graph *graph = &flow->context.graph;
	const struct effect *effect = &step->effect;
	struct memory_access access = {
		.position = step->address - graph->pieces.items->symbol.start,
		.length = effect->size,
		.kind = effect->access_size || !effect->is_decoded ? ACCESS_UNKNOWN : ACCESS_NONE,
		.skid = (uint8_t)skid_at(graph, step),
	};

	state_run(&flow->context, state, step, &access);
	return access.kind != ACCESS_NONE || access.skid != SKID_FROM_BEFORE
		       ? vec_push(&flow->accesses, access)
		       : NULL;
}

/* Runs a block from its state so far. The last pass only notes the accesses. */
static struct error *run_block(struct flow *flow, const struct graph_block *block,
			       bool is_last_pass)
{
	struct flow_context *context = &flow->context;
	const struct graph_step *steps = context->graph.steps.items, *last = &steps[block->end - 1];
	const struct register_declaration *declared = context->declarations.registers.items;
	size_t count = context->declarations.registers.count;
	size_t next = block->first ? count_keys_up_to(declared, count, sizeof(*declared),
						      block->first - 1)
				   : 0;
	struct machine_state state;

	state_copy(&state, &flow->blocks[last->block].state);
	for (uint32_t i = block->first; i < block->end; i++) {
		for (; next < count && declared[next].step == i; next++)
			state_declare(context, &state, &steps[i], &declared[next]);
		if (is_last_pass) {
			TRY(note_access(flow, &state, &steps[i]));
			continue;
		}
		state_run(context, &state, &steps[i], NULL);
		if (steps[i].hides_jump)
			note_hidden_jump(flow, &state, &steps[i]);
	}
	context->work_left -=
		MIN(context->work_left, WORK_OF_RUNNING * (size_t)(block->end - block->first));
	if (!is_last_pass && last->falls_through)
		flow_to_step(flow, &state, last + 1);
	if (!is_last_pass && last->target != NO_STEP)
		flow_to_step(flow, &state, &steps[last->target]);
	return NULL;
}

static struct value without_conflict(struct value value)
{
	return value.base == BASE_CONFLICT ? UNKNOWN_VALUE : value;
}

/* Only one of the jumps that met in `node` leads to each block, so their conflicts mean nothing. */
static void spread(struct flow *flow, struct flow_node *node)
{
	const struct flow_graph *graph = &flow->context.graph;
	struct machine_state state;

	if (!node->has_changed)
		return;
	node->has_changed = false;
	state_copy(&state, &node->state);
	for (size_t i = 0; i < ARRAY_SIZE(state.registers); i++)
		state.registers[i] = without_conflict(state.registers[i]);
	for (size_t i = 0; i < state.slot_count; i++)
		state.slots[i].value = without_conflict(state.slots[i].value);
	vec_for_each(block, &graph->blocks) {
		const struct graph_step *first = &graph->steps.items[block->first];

		if (node == &flow->indirect_jumps ? first->is_case
						  : !block->is_reached && !block->is_padding)
			flow_to_step(flow, &state, first);
	}
}

static struct error *run_until_stable(struct flow *flow)
{
	struct flow_context *context = &flow->context;

	for (bool has_changed = true; has_changed && context->work_left;) {
		has_changed = false;
		spread(flow, &flow->indirect_jumps);
		spread(flow, &flow->hidden_jumps);
		context->work_left -= MIN(context->work_left, context->graph.blocks.count);
		for (size_t i = 0; i < context->graph.blocks.count; i++) {
			if (!flow->blocks[i].has_changed)
				continue;
			flow->blocks[i].has_changed = false;
			has_changed = true;
			TRY(run_block(flow, &context->graph.blocks.items[i], false));
		}
	}
	return NULL;
}

static void start_at(struct flow *flow, const struct graph_step *step, struct value stack)
{
	struct machine_state state;

	state_reset(&flow->context, &state, stack);
	flow_to_step(flow, &state, step);
}

static struct error *follow(struct flow *flow)
{
	struct flow_context *context = &flow->context;
	const struct flow_graph *graph = &context->graph;

	flow->blocks = TRY_ALLOC(calloc(graph->blocks.count, sizeof(*flow->blocks)));
	context->work_left = WORK_PER_STEP * graph->steps.count;
	if (!graph->prologue_end)
		context->body_stack = stack_at_entry(flow);
	if (graph->entry)
		start_at(flow, &graph->steps.items[graph->entry->first], stack_at_entry(flow));
	TRY(run_until_stable(flow));
	for (size_t i = 0; i < graph->blocks.count; i++) {
		const struct graph_step *first = &graph->steps.items[graph->blocks.items[i].first];

		if (flow->blocks[i].is_reached || graph->blocks.items[i].is_padding)
			continue;
		start_at(flow, first, new_frame(first, false));
		TRY(run_until_stable(flow));
	}
	/* A state that had no time to settle may claim what some path contradicts. */
	if (!context->work_left)
		context->declarations.registers.count = 0;
	vec_for_each(block, &graph->blocks) {
		const struct graph_step *first = &graph->steps.items[block->first];

		if (!context->work_left)
			state_reset(context, &flow->blocks[first->block].state,
				    new_frame(first, false));
		if (block->first < graph->pieces.items->end && !block->is_padding)
			TRY(run_block(flow, block, true));
	}
	return NULL;
}

struct error *find_accesses(struct code_image *image, struct type_source *types,
			    const struct global_symbol *function, struct arena *arena,
			    struct function_accesses *accesses)
{
	AUTO(flow_free)
	struct flow flow = { .context.graph = { image, types, convention_of(image->arch) } };
	struct flow_graph *graph = &flow.context.graph;

	*accesses = (struct function_accesses){ 0 };
	if (graph->convention)
		TRY(graph_build(graph, function));
	if (graph->steps.count) {
		TRY(declarations_find(&flow.context.declarations, graph));
		TRY(follow(&flow));
	}
	TRY(TAKE(image->error));
	if (flow.context.failed || (types && types->reader->failed))
		return error_no_memory();
	if (flow.accesses.count)
		accesses->items =
			TRY_ALLOC(arena_copy(arena, flow.accesses.items,
					     flow.accesses.count * sizeof(*accesses->items)));
	accesses->count = flow.accesses.count;
	accesses->size = graph->steps.count ? graph->pieces.items->symbol.size : 0;
	return NULL;
}
