#include "cli/inputs.h"

struct error *inputs_open(const struct common_options *common, const struct strings *paths,
			  struct inputs *inputs)
{
	size_t count = paths->list.count, pipes = 0;

	for (size_t i = 0; i < count; i++)
		pipes += streq(paths->list.items[i], "-");
	if (pipes > 1)
		return error_new(ERROR_USAGE, "standard input can be read only once");

	TRY(vec_resize(&inputs->list, MAX(count, 1)));
	for (size_t i = 0; i < inputs->list.count; i++)
		TRY(input_open(common, count ? paths->list.items[i] : NULL,
			       &inputs->list.items[i]));
	return NULL;
}

static bool has_stack_copies(const struct inputs *inputs)
{
	vec_for_each(input, &inputs->list)
		vec_for_each(event, &input->info->events)
			if ((*event)->attr.sample_type & PERF_SAMPLE_STACK_USER)
				return true;
	return false;
}

struct error *inputs_start(const struct common_options *common, bool with_lines,
			   struct inputs *inputs)
{
	/* The same for all, or their stacks would not line up. */
	struct resolve_options wanted = {
		.stacks = true,
		.merges_unknown = !with_lines,
		.merges_addresses = !with_lines,
		.lines = with_lines,
		.inlines = with_lines || common->inlines == CHOICE_YES || has_stack_copies(inputs),
	};

	vec_for_each(input, &inputs->list) {
		TRY(input_start(common, wanted, input));
		TRY(vec_push(&inputs->sessions, input->session));
	}
	return NULL;
}

void inputs_warn(const struct inputs *inputs)
{
	vec_for_each(input, &inputs->list)
		session_warn(input->session);
}

void inputs_close(struct inputs *inputs)
{
	vec_for_each(input, &inputs->list)
		input_close(input);
	vec_free(&inputs->list);
	vec_free(&inputs->sessions);
}

struct error *named_paths(const struct invocation *invocation, struct strings *paths)
{
	vec_for_each(path, &invocation->common->inputs.list)
		TRY(vec_push(&paths->list, *path));
	for (size_t i = 0; i < invocation->argument_count; i++)
		TRY(vec_push(&paths->list, invocation->arguments[i]));
	return NULL;
}

struct error *compared_paths(const struct invocation *invocation, struct strings *paths)
{
	size_t named = invocation->common->inputs.list.count + invocation->argument_count;

	if (named < 2)
		TRY(vec_push(&paths->list,
			     invocation->common->default_baseline ?: "perf.data.old"));
	if (named < 1)
		TRY(vec_push(&paths->list, invocation->common->default_input ?: "perf.data"));
	return named_paths(invocation, paths);
}
