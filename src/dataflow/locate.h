/* Finds the variable that an address on the stack or in the program lies in. */
#pragma once

#include "dataflow/state.h"

struct located {
	struct value value;   /* of BASE_TYPE, or else no variable is known there */
	const char *variable; /* the name of one on the stack */
	/* What is kept there, where its type does not tell: in a GOT slot, or of a per-CPU area. */
	struct value contents;
};

/* An address of BASE_TYPE is returned as it is. */
struct located locate(struct flow_context *context, const struct machine_state *state,
		      const struct graph_step *step, struct value address);
