/*
 * Gives samples their frames, a window of a few dozen at a time. Each worker has its own resolver.
 *
 * A large recording has more frames than the CPU's cache holds, and one look-up after another would
 * spend most of its time waiting for memory. So all the addresses of a window are listed first, and
 * then looked up in one loop, where the waits overlap.
 */
#pragma once

#include "resolve/walker.h"

/* A zeroed resolver may be freed. */
struct resolver {
	struct frame_store *store;
	struct resolve_options options;
	const struct stack_filter *filter;	   /* or NULL */
	unsigned matches;			   /* its patterns that any sample has matched */
	struct stack_entry *entries, *next, *full; /* the addresses of the current window */
	VEC(struct stack_entry) with_inlined;	   /* the window's stacks with inlined frames */
	struct walker walker;
	struct stack_entry
		absent; /* the ip of spans without a stack; its frame is made on first use */
};

/* `arch` is the recording's. */
MUST_CHECK struct error *resolver_init(struct resolver *resolver, struct frame_store *store,
				       enum arch arch);
void resolver_free(struct resolver *resolver);

/* Sets the sample's `leaf` at once, outside any window, for a filter. */
MUST_CHECK struct error *resolver_find_leaf(struct resolver *resolver,
					    struct resolved_sample *resolved);

static inline void resolver_begin_window(struct resolver *resolver)
{
	resolver->next = resolver->entries;
}

static inline bool resolver_window_is_full(const struct resolver *resolver)
{
	return resolver->next >= resolver->full;
}

/* The slow path of resolver_ask(): adds the data address and the ends of branches. */
MUST_CHECK struct error *resolver_ask_for_more(struct resolver *resolver,
					       struct resolved_sample *resolved);

static inline bool resolver_skips_code(const struct resolver *resolver,
				       const struct resolved_sample *resolved)
{
	return unlikely(resolved->span) &&
	       (!resolved->sample->ip.value || resolver->options.ignores_code);
}

/* The path of resolver_ask() for a span without a stack. */
MUST_CHECK struct error *resolver_skip_code(struct resolver *resolver,
					    struct resolved_sample *resolved);

/*
 * Adds a sample to a window that is not full. The sample's members from `record` to `mode` must be
 * set.
 */
MUST_CHECK static inline struct error *resolver_ask(struct resolver *resolver,
						    struct resolved_sample *resolved)
{
	if (resolver_skips_code(resolver, resolved))
		return resolver_skip_code(resolver, resolved);
	TRY(walker_add_sample(&resolver->walker, resolved, &resolver->next));
	if (unlikely(resolver->options.data_address || resolver->options.branches))
		return resolver_ask_for_more(resolver, resolved);
	return NULL;
}

/* Looks up the frames of the window's samples. They are valid until the next window begins. */
MUST_CHECK struct error *resolver_answer(struct resolver *resolver, struct resolved_sample *samples,
					 size_t count);
