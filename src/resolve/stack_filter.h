/*
 * --focus, --ignore and --hide, with the meaning that they have in pprof. A pattern is tried on the
 * names and source files of a frame's function and inlined calls, and on the path of its dso.
 *
 * The frame store matches each distinct address once, and keeps the result in the frame. It looks
 * at lines and inlined calls even if the view shows none, so that all views get the same samples.
 */
#pragma once

#include "resolve/address_facts.h"
#include "resolve/resolved_sample.h"

/* A set of these is an integer with their bits, `1 << kind`. */
enum stack_pattern {
	PATTERN_FOCUS,
	PATTERN_IGNORE,
	PATTERN_HIDE,
	PATTERN_COUNT,
};

extern const char *const stack_pattern_flags[PATTERN_COUNT];

static inline bool has_pattern(unsigned set, enum stack_pattern kind)
{
	return set >> kind & 1;
}

/* Returns what --hide leaves of a physical frame, or NULL. */
static inline const struct frame *frame_less_hidden(const struct frame *frame)
{
	return has_pattern(frame->matches, PATTERN_HIDE) ? frame->remainder : frame;
}

/* It is immutable, so all workers share it. */
struct stack_filter {
	struct pattern *patterns[PATTERN_COUNT];
	unsigned given; /* the set of those that are not NULL */
};

/*
 * A source that is NULL or empty is not applied. `filter` must be zeroed. Call stack_filter_free()
 * even after a failure.
 */
MUST_CHECK struct error *stack_filter_init(struct stack_filter *filter,
					   const char *const sources[static PATTERN_COUNT]);
void stack_filter_free(struct stack_filter *filter);

/* The sets of patterns that match at every address of a function. */
struct function_matches {
	uint8_t of_dso, of_name;
};

/* The levels of an address are its inlined calls, innermost first, and then its function. */
struct address_matches {
	struct function_matches function;
	VEC(uint8_t) by_level;
	uint8_t any;
};

/* `object` and `name` may be NULL. `matches` must be zeroed. */
MUST_CHECK struct error *stack_filter_match_function(const struct stack_filter *filter,
						     const struct object *object, const char *name,
						     struct function_matches *matches);
/* Completes `matches`, whose `function` is set. The names are those of put_inlined_names(). */
MUST_CHECK struct error *stack_filter_match_levels(const struct stack_filter *filter,
						   const struct address_facts *facts,
						   const char *inlined_names,
						   struct address_matches *matches);

/*
 * Sets the sample's `is_left_out`, and takes the hidden frames out of it. Its stack must not have
 * its inlined frames yet. Returns the patterns that it matched.
 */
unsigned stack_filter_apply(const struct stack_filter *filter, struct resolved_sample *sample);
