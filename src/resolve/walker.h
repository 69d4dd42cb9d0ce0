/*
 * Lists a sample's addresses, each with its place and the table that has its frame. It starts
 * fetching that part of the table, and leaves the look-up to its user.
 */
#pragma once

#include "resolve/frame_store.h"
#include "resolve/resolved_sample.h"
#include "resolve/unwind/unwind.h"

enum {
	RECENT_MAPS = 1024
};

struct recent_map {
	uint64_t context; /* the id of its space, its mode and its role */
	struct mapping mapping;
	struct frame_table *table;
};

/* A zeroed one is closed. One thread at a time. */
struct walker {
	struct frame_store *store;
	struct unwinder *unwinder;
	size_t max_stack;
	VEC(struct stack_entry) entries;
	struct recent_map recent_maps[RECENT_MAPS];
};

/* `arch` is the recording's. */
MUST_CHECK struct error *walker_init(struct walker *walker, struct frame_store *store,
				     enum arch arch);
void walker_free(struct walker *walker);

MUST_CHECK struct error *walker_add(struct walker *walker, const struct resolved_sample *resolved,
				    enum cpu_mode mode, struct runtime_addr address,
				    enum address_role role);
/* Innermost first. It also sets the sample's `stack_end`. */
MUST_CHECK struct error *walker_add_stack(struct walker *walker, struct resolved_sample *resolved);
