/*
 * What a JIT compiler has put where, in order. Later code covers earlier code, and a look-up can
 * ask about any moment.
 *
 * The index is a segment tree. Its leaves are the stretches between neighbouring starts and ends,
 * and each piece of code is listed, in order, in the few nodes that make up its range. A look-up
 * climbs from a leaf and takes the latest entry that it meets, so no pattern of overlaps is slow.
 */
#pragma once

#include "base/address.h"
#include "base/vec.h"

struct jit_code {
	uint64_t time; /* 0 in a perf map, where only the order counts */
	struct runtime_addr start;
	uint64_t size;
	const char *name;		   /* borrowed; NULL where code has moved away */
	const struct jit_details *details; /* only a jitdump has them */
};

/* A zeroed one is empty. */
struct code_history {
	VEC(struct jit_code) codes;
	VEC(uint64_t) bounds;
	VEC(size_t) node_ends; /* node N's entries lie between node_ends[N - 1] and node_ends[N] */
	VEC(uint32_t) entries; /* indexes of `codes` */
	unsigned height;       /* levels of the tree that have entries */
};

MUST_CHECK struct error *code_history_add(struct code_history *history, struct jit_code code);
/* From then on it is immutable, and `codes` is in time order. */
MUST_CHECK struct error *code_history_finish(struct code_history *history);
void code_history_free(struct code_history *history);

/* The code that was last put over the address by `time`, or NULL. */
const struct jit_code *code_history_find(const struct code_history *history,
					 struct runtime_addr address, uint64_t time);
/* The only code that was ever there, or NULL. */
const struct jit_code *code_history_find_only(const struct code_history *history,
					      struct runtime_addr address);
