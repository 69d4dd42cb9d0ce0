#include "cli/inputs.h"

#include <errno.h>
#include <glob.h>
#include <unistd.h>

#include "cli/console.h"
#include "profile/stack_paths.h"

static size_t named_count(const struct invocation *invocation)
{
	return invocation->common->inputs.list.count + invocation->argument_count;
}

/* The values of -i come first, and then the arguments. */
static const char *named_path(const struct invocation *invocation, size_t index)
{
	const struct strings *flags = &invocation->common->inputs;

	return index < flags->list.count ? flags->list.items[index]
					 : invocation->arguments[index - flags->list.count];
}

struct error *merged_paths(const struct invocation *invocation, struct input_paths *paths)
{
	const struct common_options *common = invocation->common;
	size_t readers_of_stdin = 0;
	const char *usual;

	for (size_t i = 0; i < named_count(invocation); i++) {
		readers_of_stdin += streq(named_path(invocation, i), "-");
		TRY(input_paths_expand(paths, named_path(invocation, i), console_notifier()));
	}
	vec_for_each(list, &common->input_lists.list) {
		if (streq(*list, "-") && readers_of_stdin++)
			return error_new(ERROR_USAGE, "standard input can be read only once");
		TRY(input_paths_read_list(paths, *list, console_notifier()));
	}
	if (paths->list.count)
		return NULL;
	TRY(common_input_path(common, &usual));
	return input_paths_add(paths, usual);
}

struct error *compared_paths(const struct invocation *invocation, struct input_paths *paths)
{
	const struct common_options *common = invocation->common;

	if (common->input_lists.list.count)
		return error_new(ERROR_USAGE,
				 "--from-list names recordings to merge, not to compare");
	if (named_count(invocation) < 2)
		TRY(input_paths_add(paths, common->default_baseline ?: "perf.data.old"));
	if (named_count(invocation) < 1)
		TRY(input_paths_add(paths, common->default_input ?: "perf.data"));
	for (size_t i = 0; i < named_count(invocation); i++)
		TRY(input_paths_add(paths, named_path(invocation, i)));
	return NULL;
}

static struct error *expand_pattern(const char *flag, const char *name, struct input_paths *paths)
{
	if (!strpbrk(name, "*?[") || access(name, F_OK) == 0)
		return input_paths_expand(paths, name, console_notifier());

	AUTO(globfree) glob_t matches = { 0 };
	int failure = glob(name, GLOB_ERR, NULL, &matches);

	if (failure == GLOB_NOSPACE)
		return error_no_memory();
	if (failure == GLOB_ABORTED)
		return error_system(errno, "%s %s", flag, name);
	if (failure)
		return error_new(ERROR_NOT_FOUND, "%s: no file matches '%s'", flag, name);
	for (size_t i = 0; i < matches.gl_pathc; i++)
		TRY(input_paths_expand(paths, matches.gl_pathv[i], console_notifier()));
	return NULL;
}

struct error *repeated_paths(const char *flag, const struct strings *names,
			     struct input_paths *paths)
{
	AUTO(table_free) struct table by_inode = { 0 };
	size_t first = paths->list.count;

	vec_for_each(name, &names->list)
		TRY(expand_pattern(flag, *name, paths));
	for (size_t i = first; i < paths->list.count; i++) {
		const char *path = paths->list.items[i], *earlier;
		struct stat status, other;

		if (stat(path, &status) != 0)
			continue; /* opening it will say why */
		table_for_each_match(earlier, &by_inode, status.st_ino)
			if (stat(earlier, &other) == 0 && is_same_file(&status, &other))
				return error_new(
					ERROR_USAGE,
					"%s: %s and %s are the same file, which is no repeat", flag,
					earlier, path);
		TRY(table_add(&by_inode, status.st_ino, (void *)path));
	}
	return NULL;
}

struct error *common_open_inputs(const struct common_options *common,
				 const struct input_paths *paths, struct input_set **inputs)
{
	struct session_options options =
		common_session_options(common, (struct resolve_options){ 0 });

	TRY(input_set_open(paths, &options, inputs));
	vec_for_each(path, &paths->list)
		common_remark_on_owner(common, *path);
	return NULL;
}

struct session_options common_stack_options(const struct common_options *common,
					    const struct input_set *inputs, bool with_lines)
{
	struct session_options options = common_session_options(
		common, stack_view_needs(input_set_traits(inputs), with_lines,
					 common->inlines == CHOICE_YES));

	options.selection.usual_spans = SPANS_OF_THREAD_TIME;
	return options;
}
