/*
 * The walker lists a sample's addresses from its call chain, branch stack or stack copy, and finds
 * for each its place in a dso and the frame set that has its frame.
 */
#pragma once

#include "resolve/chain_checker.h"
#include "resolve/frame_store.h"
#include "resolve/resolved_sample.h"
#include "resolve/unwind/unwind.h"

enum {
	RECENT_MAPS = 512
};

struct recent_map {
	uint64_t key; /* see map_key_of(); 0 in an unused slot */
	struct mapping mapping;
	struct frame_set *set;
	bool is_stray; /* a caller in user space cannot lie here, since it is no code */
};

/* Each worker has its own walker. A zeroed walker may be freed. */
struct walker {
	struct frame_store *store;
	struct unwinder *unwinder;
	struct chain_checker *checker; /* NULL if call chains are not checked */
	size_t max_stack;	       /* 0 if stacks are not wanted */
	struct recent_map recent_maps[RECENT_MAPS];
};

/* `arch` is the recording's. */
MUST_CHECK struct error *walker_init(struct walker *walker, struct frame_store *store,
				     enum arch arch);
void walker_free(struct walker *walker);

MUST_CHECK struct error *walker_locate(struct walker *walker,
				       const struct resolved_sample *resolved, enum cpu_mode mode,
				       enum address_role role, struct runtime_addr address,
				       struct stack_entry *entry);

/*
 * Sets the sample's ip and stack. Their entries, at most `max_stack` + 1, are written from `*next`
 * on, which is advanced past them.
 */
MUST_CHECK struct error *walker_add_sample(struct walker *walker, struct resolved_sample *resolved,
					   struct stack_entry **next);
