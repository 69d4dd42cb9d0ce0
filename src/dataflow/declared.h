/* What a function's variables say of its registers and its stack, instruction by instruction. */
#pragma once

#include "dataflow/graph.h"
#include "dataflow/value.h"

/* A type that a variable gives to an address. */
struct declaration {
	struct value value; /* of BASE_TYPE, or else nothing is declared */
	const char *name;
	uint16_t rank; /* as in struct variable_place */
	bool is_tied;  /* variables of this rank disagree */
	bool is_weak;  /* the register only leads to the variable, as a frame pointer does */
};

struct register_declaration {
	uint64_t step;
	struct value value;
	uint8_t reg;
	bool is_weak;
};

struct block_place {
	uint64_t block;
	const struct variable_place *place;
};

/* A zeroed struct declares nothing. */
struct declarations {
	struct variable_places places;
	/* By step. A declaration is repeated only where the register may have lost it. */
	VEC(struct register_declaration) registers;
	VEC(struct block_place) in_memory; /* by block */
};

MUST_CHECK struct error *declarations_find(struct declarations *declarations,
					   const struct flow_graph *graph);
void declarations_free(struct declarations *declarations);

/* Lets `best` take account of another variable's declaration of the same address. */
void declaration_merge(struct declaration *best, const struct declaration *other);
