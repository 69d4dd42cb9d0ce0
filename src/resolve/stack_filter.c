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

/* Adds to `matches` the patterns that match a printable text. */
static struct error *match(const struct stack_filter *filter, const char *text, uint8_t *matches)
{
	for (enum stack_pattern kind = 0; kind < PATTERN_COUNT; kind++) {
		bool is_match = false;

		if (has_pattern(filter->given, kind) && !has_pattern(*matches, kind))
			TRY(pattern_test(filter->patterns[kind], text, &is_match));
		*matches |= (uint8_t)(is_match << kind);
	}
	return NULL;
}

struct error *stack_filter_match_function(const struct stack_filter *filter,
					  const struct object *object, const char *name,
					  struct function_matches *matches)
{
	TRY(match(filter, object ? object->name : "[unknown]", &matches->of_dso));
	/* Tables show a module or JIT code under a name that is no part of its path. */
	if (object && object->short_name[0] == '[')
		TRY(match(filter, object->short_name, &matches->of_dso));
	return name ? match(filter, name, &matches->of_name) : NULL;
}

struct error *stack_filter_match_levels(const struct stack_filter *filter,
					const struct address_facts *facts,
					const char *inlined_names, struct address_matches *matches)
{
	AUTO(text_free) struct text file = { 0 };

	for (size_t level = 0; level <= facts->inlined_count; level++) {
		uint8_t found = matches->function.of_dso;

		if (level < facts->inlined_count) {
			TRY(match(filter, inlined_names, &found));
			inlined_names += strlen(inlined_names) + 1;
		} else {
			found |= matches->function.of_name;
		}
		if (facts->lines.levels.count && facts->lines.levels.items[level].file) {
			file.size = 0;
			text_put_safe(&file, facts->lines.levels.items[level].file);
			TRY(match(filter, text_string(&file), &found));
		}
		matches->any |= found;
		TRY(vec_push(&matches->by_level, found));
	}
	return text_error(&file);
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
