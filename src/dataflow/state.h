/* What is known of the registers and the stack at one instruction, and what running it does. */
#pragma once

#include "base/table.h"
#include "dataflow/declared.h"

enum {
	MOST_STACK_SLOTS = 32
};

/* A register that was stored on the stack. */
struct stack_slot {
	uint64_t frame;
	int64_t offset;
	struct value value;
};

struct machine_state {
	struct value registers[LAST_GENERAL_REGISTER + 1];
	size_t slot_count;
	struct stack_slot slots[MOST_STACK_SLOTS]; /* the oldest first */
};

/* What all states of one function share. Set `graph`, and zero the rest. */
struct flow_context {
	struct flow_graph graph;
	struct declarations declarations;
	struct table globals; /* the answers so far, by address */
	struct arena arena;
	struct value body_stack; /* the stack pointer between the prologue and the epilogues */
	size_t work_left;
	bool failed; /* memory ran out */
};

/* A state in which nothing is known, but that the stack pointer is `stack`. */
void state_reset(const struct flow_context *context, struct machine_state *state,
		 struct value stack);

/* Applies a declaration to the state before `step`. */
void state_declare(struct flow_context *context, struct machine_state *state,
		   const struct graph_step *step, const struct register_declaration *declaration);

/* Runs an instruction. Unless `access` is NULL, it first says there what that touches. */
void state_run(struct flow_context *context, struct machine_state *state,
	       const struct graph_step *step, struct memory_access *access);

/* Keeps of `state` only what also holds of `other`, before `step`. Returns whether it changed. */
bool state_meet(struct flow_context *context, struct machine_state *state,
		const struct machine_state *other, const struct graph_step *step);

/* Returns a place on the stack whose distance from any other is not known. */
static inline struct value new_frame(const struct graph_step *step, bool is_after)
{
	return (struct value){ BASE_STACK, .frame = 2 * step->address + is_after + 1 };
}
