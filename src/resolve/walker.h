/* Finds a sample's addresses and the objects that they lie in, and lists the frames to look up. */
#pragma once

#include "resolve/frame_store.h"
#include "resolve/resolved_sample.h"
#include "resolve/unwind/unwind.h"

struct lookup {
	struct runtime_addr address;
	struct frame_key key;
	union {
		struct shared_probe probe;	      /* begun */
		const struct stored_frame *candidate; /* then what that found */
		const struct frame *frame;	      /* and at last the answer */
	};
};

enum {
	RECENT_MAP_BITS = 9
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
	VEC(struct lookup) lookups;
	struct recent_map recent[1 << RECENT_MAP_BITS];
};

/* `arch` is the recording's. */
MUST_CHECK struct error *walker_init(struct walker *walker, const struct frame_store *store,
				     enum arch arch);
void walker_free(struct walker *walker);

MUST_CHECK struct error *walker_add(struct walker *walker, const struct resolved_sample *resolved,
				    enum cpu_mode mode, struct runtime_addr address,
				    enum address_role role);
/* Innermost first. It also sets the sample's `stack_end`. */
MUST_CHECK struct error *walker_add_stack(struct walker *walker, struct resolved_sample *resolved);
