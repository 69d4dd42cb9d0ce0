/*
 * Lists a sample's addresses. One that was seen lately gets its frame at once. For any other, the
 * walker finds the object that it lies in and begins a look-up, which its user finishes.
 */
#pragma once

#include "resolve/frame_store.h"
#include "resolve/resolved_sample.h"
#include "resolve/unwind/unwind.h"

struct lookup {
	struct frame_key key;
	union {
		struct shared_probe probe;	      /* begun */
		const struct stored_frame *candidate; /* and then what that found */
	};
	size_t entry;	  /* the one that waits for it */
	uint64_t context; /* as in a recent frame; 0 if the answer holds for this sample only */
};

enum {
	RECENT_FRAME_BITS = 12,
	RECENT_MAP_BITS = 9,
};

struct recent_frame {
	struct runtime_addr address;
	uint64_t context; /* the id of its space, its mode and its role */
	const struct frame *frame;
};

struct recent_map {
	uint64_t space_id;
	struct map map;
};

/* A zeroed one is closed. One thread at a time. */
struct walker {
	const struct frame_store *store;
	struct unwinder *unwinder;
	size_t max_stack;
	bool merges_unmapped;
	VEC(struct stack_entry) entries;
	VEC(struct lookup) lookups;
	struct recent_frame recent_frames[1 << RECENT_FRAME_BITS];
	struct recent_map recent_maps[1 << RECENT_MAP_BITS];
};

/* `arch` is the recording's. */
MUST_CHECK struct error *walker_init(struct walker *walker, const struct frame_store *store,
				     enum arch arch);
void walker_free(struct walker *walker);

MUST_CHECK struct error *walker_add(struct walker *walker, const struct resolved_sample *resolved,
				    enum cpu_mode mode, struct runtime_addr address,
				    enum address_role role);
/* Innermost first. It also sets the sample's `stack_end`. */
MUST_CHECK struct error *walker_add_stack(struct walker *walker, struct resolved_sample *resolved,
					  bool *begins_at_ip);

void walker_answer(struct walker *walker, const struct lookup *lookup, const struct frame *frame);
