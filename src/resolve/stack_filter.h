/*
 * --focus, --ignore and --hide, with the meaning that they have in pprof. A pattern is tried on the
 * names and source files of a frame's function and inlined calls, and on the path of its dso.
 *
 * The frame store matches each distinct address once, and keeps the result in the frame. It looks
 * at lines and inlined calls even if the view shows none, so that all views get the same samples.
 */
#pragma once

#include "resolve/resolved_sample.h"

/* A set of these is an unsigned with their bits, `1 << kind`. */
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

/* Adds to `matches` the patterns that match a printable text. */
MUST_CHECK struct error *stack_filter_match(const struct stack_filter *filter, const char *text,
					    unsigned *matches);

/*
 * Sets the sample's `is_left_out`, and takes the hidden frames out of it. Its stack must not have
 * its inlined frames yet. Returns the patterns that it matched.
 */
unsigned stack_filter_apply(const struct stack_filter *filter, struct resolved_sample *sample);
