#include "resolve/stack_filter.h"

#include "base/pattern.h"

const char *const stack_pattern_flags[PATTERN_COUNT] = { "--focus", "--ignore", "--hide" };

struct error *stack_filter_init(struct stack_filter *filter,
				const char *const sources[static PATTERN_COUNT])
{
	for (enum stack_pattern kind = 0; kind < PATTERN_COUNT; kind++) {
		const char *source = sources[kind];

		if (!source || !*source)
			continue;
		TRY(pattern_compile(stack_pattern_flags[kind], source, &filter->patterns[kind]));
		filter->given |= 1U << kind;
	}
	return NULL;
}

void stack_filter_free(struct stack_filter *filter)
{
	for (enum stack_pattern kind = 0; kind < PATTERN_COUNT; kind++)
		pattern_destroy(filter->patterns[kind]);
}

struct error *stack_filter_match(const struct stack_filter *filter, const char *text,
				 unsigned *matches)
{
	for (enum stack_pattern kind = 0; kind < PATTERN_COUNT; kind++) {
		bool is_match = false;

		if (has_pattern(filter->given & ~*matches, kind))
			TRY(pattern_test(filter->patterns[kind], text, &is_match));
		*matches |= (unsigned)is_match << kind;
	}
	return NULL;
}

/*
 * The entries are the resolver's, and so may be written. What remains moves to the outer end, which
 * leaves an ip in place that is also the stack's first entry.
 */
static void hide_callers(struct resolved_sample *sample)
{
	struct stack_entry *first = (struct stack_entry *)sample->stack,
			   *end = first + sample->depth;
	struct stack_entry *kept = end;

	for (struct stack_entry *each = end; each > first; each--) {
		const struct frame *visible = frame_less_hidden(each[-1].frame);

		if (visible) {
			*--kept = each[-1];
			kept->frame = visible;
		}
	}
	sample->stack = kept;
	sample->depth = (size_t)(end - kept);
}

/* Returns false if no frame remains. */
static bool hide_frames(struct resolved_sample *sample)
{
	const struct frame *sampled = sample->leaf, *visible = frame_less_hidden(sampled);
	bool had_stack = sample->depth;

	hide_callers(sample);
	if (!visible && !sample->depth)
		return false;
	if (visible)
		((struct stack_entry *)sample->ip)->frame = visible;
	else
		sample->ip = sample->stack;
	if (had_stack && !sample->depth) {
		sample->stack = sample->ip;
		sample->depth = 1;
	}
	sample->leaf = sample->ip->frame;
	if (!visible || visible->function != sampled->function)
		sample->hidden_leaf = sampled;
	return true;
}

unsigned stack_filter_apply(const struct stack_filter *filter, struct resolved_sample *sample)
{
	unsigned matches = sample->leaf->matches;

	for (size_t i = 0; i < sample->depth; i++)
		matches |= sample->stack[i].frame->matches;
	sample->hidden_leaf = NULL;
	sample->is_left_out = (has_pattern(matches, PATTERN_HIDE) && !hide_frames(sample)) ||
			      has_pattern(filter->given & ~matches, PATTERN_FOCUS) ||
			      has_pattern(matches, PATTERN_IGNORE);
	return matches;
}
