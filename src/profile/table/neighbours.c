#include "profile/table/neighbours.h"

#include "base/scan.h"
#include "profile/code/function_search.h"
#include "resolve/build.h"

enum {
	MOST_SUGGESTIONS = 5
};

static struct error *set_answer(struct neighbour_finder *finder, const struct function *function,
				bool is_wanted)
{
	if (function->id >= finder->answers.count)
		TRY(vec_resize(&finder->answers, (size_t)function->id + 1));
	finder->answers.items[function->id] = is_wanted ? 1 : -1;
	return NULL;
}

/* A name may be shown with its parameters, or with a symbol version such as @GLIBC_2.2.5. */
static bool has_name(const struct function *function, const char *name)
{
	return function_is_called(function, name) ||
	       (*name && starts_with(function->name, name) && !function->symbol.is_plt &&
		is_one_of(function->name[strlen(name)], "(@"));
}

static struct error *is_wanted(struct neighbour_finder *finder, const struct function *function,
			       bool *answer)
{
	if (function->id >= finder->answers.count || !finder->answers.items[function->id])
		TRY(set_answer(finder, function, has_name(function, finder->name)));
	*answer = finder->answers.items[function->id] > 0;
	return NULL;
}

struct error *neighbours_add_aliases(struct neighbour_finder *finder, struct session *session)
{
	AUTO(vec_free) struct function_list found = { 0 };

	for (uint32_t id = 0; id < session_function_count(session); id++)
		if (has_name(session_function(session, id), finder->name))
			return NULL;
	TRY(find_aliased_functions(session, finder->name, &found));
	vec_for_each(function, &found.functions)
		TRY(set_answer(finder, *function, true));
	return NULL;
}

static struct error *add(struct neighbour_finder *finder, enum relation relation,
			 const struct frame *frame)
{
	return vec_push(&finder->found, (struct neighbour){ relation, frame });
}

struct error *neighbours_find(struct neighbour_finder *finder, const struct profile *profile,
			      const struct row_stack *recorded)
{
	struct drawn_stack stack = drawn_stack_of(profile, recorded);
	const struct frame *inner = NULL;
	bool was_inside = false, is_inside;

	finder->found.count = 0;
	for (size_t i = 0; i < stack.depth; i++) {
		const struct frame *frame = drawn_stack_frame(&stack, i);

		TRY(is_wanted(finder, frame->function, &is_inside));
		if (is_inside && !was_inside)
			TRY(inner ? add(finder, RELATION_CALLEE, inner)
				  : add(finder, RELATION_SELF, frame));
		if (was_inside && !is_inside)
			TRY(add(finder, RELATION_CALLER, frame));
		was_inside = is_inside;
		inner = frame;
	}
	return was_inside ? add(finder, RELATION_NO_CALLER, inner) : NULL;
}

void neighbour_finder_free(struct neighbour_finder *finder)
{
	vec_free(&finder->answers);
	vec_free(&finder->found);
}

struct name_suggestions {
	const char *names[MOST_SUGGESTIONS];
	size_t count;
};

static void consider(struct name_suggestions *suggestions, const char *candidate, const char *name)
{
	for (size_t i = 0; i < suggestions->count; i++)
		if (streq(suggestions->names[i], candidate))
			return;
	if (suggestions->count < MOST_SUGGESTIONS && strcasestr(candidate, name) &&
	    !streq(candidate, name))
		suggestions->names[suggestions->count++] = candidate;
}

struct error *neighbours_not_found(const struct profile *profile, const char *name)
{
	struct name_suggestions suggestions = { 0 };
	AUTO(text_free) struct text list = { 0 };

	vec_for_each(row, &profile->rows) {
		struct drawn_stack stack = drawn_stack_of(profile, row->stack);

		for (size_t i = 0; i < stack.depth && suggestions.count < MOST_SUGGESTIONS; i++)
			consider(&suggestions, drawn_stack_frame(&stack, i)->function->name, name);
	}
	for (size_t i = 0; i < suggestions.count; i++)
		text_printf(&list, "%s'%s'", i ? ", " : "; there is ", suggestions.names[i]);
	return error_new(ERROR_NOT_FOUND,
			 "--callers: no stack that passes the filters holds '%s'%s", name,
			 text_string(&list));
}
