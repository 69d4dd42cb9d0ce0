/*
 * Finds which bytes of an x86 function are instructions. Only what control flow reaches from the
 * entry is certain, so data in .text is never taken for code. The cases of a jump table cannot be
 * reached that way; they are inferred if the function shows no sign of holding data.
 */
#pragma once

#include "base/arch.h"
#include "base/vec.h"

/* One byte may have several marks, as where a branch skips a lock prefix. */
enum code_mark {
	CODE_BEGINS_INSTRUCTION = 1 << 0,
	CODE_INSIDE_INSTRUCTION = 1 << 1,
	CODE_FOLLOWS_CALL = 1 << 2,
	CODE_IN_PATCH_SITE = 1 << 3, /* in a call, jump or nop, which a kernel may rewrite */
	CODE_IS_INFERRED = 1 << 4,   /* the other marks are likely, but not certain */
};

/* A zeroed struct is empty. */
struct code_map {
	VEC(uint8_t) marks;  /* for each byte of the function and the one after it */
	VEC(size_t) targets; /* offsets of branch targets */
	bool has_indirect_jump;
};

/* Replaces the marks with those of `function`, whose entry is its first byte. */
MUST_CHECK struct error *code_map_trace(struct code_map *map, enum arch arch,
					struct bytes function);
void code_map_free(struct code_map *map);
