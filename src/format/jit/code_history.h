/*
 * A code history records what a JIT compiler has put where, in order. Later code covers earlier
 * code, and a look-up can ask about any moment. When a piece of code arrived may be known only
 * roughly, or not at all.
 *
 * An index is a segment tree. Its leaves are the stretches between neighbouring starts and ends,
 * and each piece of code is listed, in order, in the few nodes that make up its range. A look-up
 * climbs from a leaf and takes the entries that it meets, so no pattern of overlaps is slow. A
 * history that grows has a few indexes, each less than half as large as the one before.
 */
#pragma once

#include "base/address.h"
#include "base/vec.h"

/* The interval in which something happened: after `since`, and no later than `by`. */
struct time_window {
	uint64_t by, since;
};

#define UNKNOWN_WINDOW ((struct time_window){ .by = UINT64_MAX })

#define MAX_CODES ((size_t)1 << 29)

struct jit_code {
	struct time_window came;
	struct runtime_addr start;
	uint64_t size;
	const char *name;		   /* borrowed; NULL where code has moved away */
	const struct jit_details *details; /* only a jitdump has them */
};

/* A range of positions in a history's `codes`, from `first` to just before `end`. */
struct code_range {
	size_t first, end;
};

struct code_index {
	struct code_range codes;
	VEC(uint64_t) bounds;
	VEC(size_t) node_ends; /* node N's entries lie between node_ends[N - 1] and node_ends[N] */
	VEC(uint32_t) entries; /* positions in the history's `codes` */
	unsigned height;       /* levels of the tree that have entries */
};

/* A zeroed history is empty. */
struct code_history {
	VEC(struct jit_code) codes;
	VEC(struct code_index) indexes;
};

MUST_CHECK struct error *code_history_add(struct code_history *history, struct jit_code code);
/* Indexes the code added since the last call, sorting only that by time. Look-ups need this. */
MUST_CHECK struct error *code_history_index(struct code_history *history);
void code_history_free(struct code_history *history);

static inline bool code_range_is_empty(struct code_range range)
{
	return range.first >= range.end;
}

static inline struct code_range code_history_all(const struct code_history *history)
{
	return (struct code_range){ 0, history->codes.count };
}

/* Narrows a range so that its first and its last code both cover the address. */
struct code_range code_history_over(const struct code_history *history, struct runtime_addr address,
				    struct code_range range);

/* Narrows a range as code_history_over() does, after dropping its first code. */
static inline struct code_range code_history_rest_over(const struct code_history *history,
						       struct runtime_addr address,
						       struct code_range range)
{
	return code_history_over(history, address,
				 (struct code_range){ range.first + 1, range.end });
}

/*
 * Returns the code that may have been at the address at some time in `when`: the last that had
 * surely arrived, and all that may have arrived after it. `is_occupied` is set if some had surely
 * arrived. The range's first and last code cover the address; others in it may not.
 */
struct code_range code_history_at(const struct code_history *history, struct runtime_addr address,
				  struct time_window when, bool *is_occupied);

/* Returns the first code that ever covered the address, and any that arrived in the same window. */
struct code_range code_history_first_over(const struct code_history *history,
					  struct runtime_addr address);
