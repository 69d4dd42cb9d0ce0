/* A function's instructions and basic blocks, with those of its .cold part. */
#pragma once

#include "dataflow/dataflow.h"
#include "disasm/effect.h"

#define NO_STEP UINT32_MAX

struct graph_step {
	uint64_t address;
	struct effect effect;
	const struct data_type *callee; /* of a direct call, if known */
	uint32_t target;		/* the step that it may jump to, or NO_STEP */
	uint32_t block;
	bool begins_block, falls_through;
	bool is_case;	 /* a jump table leads here */
	bool hides_jump; /* it may jump to a place that the code does not show */
};

struct graph_block {
	uint32_t first, end;
	bool is_reached; /* by a jump that the code shows, or from the block before it */
	bool is_padding;
};

/* The code of one symbol. */
struct graph_piece {
	struct global_symbol symbol;
	uint32_t first, end;
};

/* Set the first three members, and zero the rest. */
struct flow_graph {
	struct code_image *image;
	struct type_source *types; /* or NULL */
	const struct calling_convention *convention;

	VEC(struct graph_piece) pieces; /* the one that was asked for first */
	VEC(struct graph_step) steps;
	VEC(struct graph_block) blocks;
	const struct graph_piece *entry; /* NULL for a .cold part that never jumps back */
	const struct graph_step
		*prologue_end; /* its last move of the stack pointer; NULL if none */
};

/* Leaves no steps if there is no code, or more than LIMIT_TYPED_INSTRUCTIONS. */
MUST_CHECK struct error *graph_build(struct flow_graph *graph,
				     const struct global_symbol *function);
void graph_free(struct flow_graph *graph);

/* Returns the first step of the piece at or after `address`, or the piece's end. */
uint32_t graph_step_from(const struct flow_graph *graph, const struct graph_piece *piece,
			 uint64_t address);

static inline bool step_jumps_indirectly(const struct graph_step *step)
{
	return step->effect.flow == FLOW_JUMP && !step->effect.has_target;
}

/* Returns REGISTER_BIT() of each register that the step may change. */
static inline uint64_t step_writes(const struct flow_graph *graph, const struct graph_step *step)
{
	return step->effect.clobbers | REGISTER_BIT(step->effect.destination) |
	       (step->effect.flow == FLOW_CALL ? graph->convention->call_clobbers : 0);
}
