#include "profile/code/function_search.h"

#include "format/demangle.h"
#include "resolve/build.h"

struct function_search {
	struct session *session;
	const char *name;
	struct function_list *found;
	struct table seen; /* objects and functions, by their pointers */
	struct text demangled;
	VEC(struct place) places; /* of the matching symbols in one object */
};

static void search_free(struct function_search *search)
{
	table_free(&search->seen);
	text_free(&search->demangled);
	vec_free(&search->places);
}

static struct error *match_symbol(void *context, const struct symbol *symbol)
{
	struct function_search *search = context;

	if (symbol->is_plt)
		return NULL;
	search->demangled.size = 0;
	text_put_demangled(&search->demangled, symbol->name, false);
	if (streq(symbol->name, search->name) ||
	    streq(text_string(&search->demangled), search->name))
		TRY(vec_push(&search->places, (struct place){ symbol->offset, symbol->version }));
	return text_error(&search->demangled);
}

static struct error *search_object(struct function_search *search, struct object *object)
{
	const struct frame *frame;

	search->places.count = 0;
	TRY(object_each_symbol(object, match_symbol, search));
	vec_for_each(place, &search->places) {
		TRY(session_frame_in(search->session, object, *place, &frame));

		const struct function *function = frame->function;

		if (!function->is_named || frame->function_offset ||
		    table_get(&search->seen, (uintptr_t)function))
			continue;
		TRY(table_add(&search->seen, (uintptr_t)function, function));
		TRY(vec_push(&search->found->functions, function));
	}
	return NULL;
}

static struct error *search_object_once(struct function_search *search, struct object *object)
{
	if (!object || table_get(&search->seen, (uintptr_t)object))
		return NULL;
	TRY(table_add(&search->seen, (uintptr_t)object, object));
	return search_object(search, object);
}

struct error *find_aliased_functions(struct session *session, const char *name,
				     struct function_list *found)
{
	AUTO(search_free) struct function_search search = { session, name, found };
	size_t count = session_function_count(session);

	for (uint32_t id = 0; id < count; id++)
		TRY(search_object_once(&search, session_function(session, id)->object));
	return NULL;
}

struct error *find_functions(struct session *session, const struct function_samples *samples,
			     const char *name, struct function_list *found)
{
	AUTO(search_free) struct function_search search = { session, name, found };

	vec_for_each(sampled, &samples->functions)
		if (function_is_called((*sampled)->function, name))
			TRY(vec_push(&found->functions, (*sampled)->function));
	if (found->functions.count)
		return NULL;
	vec_for_each(sampled, &samples->functions)
		TRY(search_object_once(&search, (*sampled)->function->object));
	return NULL;
}
