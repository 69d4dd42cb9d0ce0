#include "profile/code/function_search.h"

#include <inttypes.h>

#include "base/scan.h"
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

static struct error *add_once(struct table *seen, const struct function *function,
			      struct function_list *list)
{
	if (table_get(seen, (uintptr_t)function))
		return NULL;
	TRY(table_add(seen, (uintptr_t)function, function));
	return vec_push(&list->functions, function);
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
		if (frame->is_named && !frame->function_offset)
			TRY(add_once(&search->seen, frame->function, search->found));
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

/* Splits OBJECT+0xOFFSET at its last plus, since an object's name may have some too. */
static bool parse_offset_name(const char *name, struct slice *object, struct file_offset *offset)
{
	const char *plus = strrchr(name, '+');

	if (!plus || plus == name || !starts_with(plus, "+0x"))
		return false;

	struct slice number = slice_of(plus + 1);

	*object = slice_between(name, plus);
	return scan_hex(&number, &offset->value) && !number.size;
}

static bool object_is_called(struct object *object, const char *name)
{
	return object && (streq(name, object->short_name) ||
			  is_name_in_build(name, object->short_name, object));
}

static struct error *add_function_at(struct function_search *search, struct object *object,
				     struct file_offset offset)
{
	struct place place = { offset };
	const struct frame *frame;

	TRY(object_version(object, offset, UINT64_MAX, &place.version));
	TRY(session_frame_in(search->session, object, place, &frame));
	return frame->function->symbol.size
		       ? add_once(&search->seen, frame->function, search->found)
		       : NULL;
}

/*
 * A known function that starts at the offset comes before asking the object. JIT code may have been
 * replaced since, and an archive knows a caller only at its calls.
 */
static struct error *search_by_offset(struct function_search *search,
				      const struct function_list *known)
{
	AUTO(text_free) struct text name = { 0 };
	struct slice object;
	struct file_offset offset;

	if (!parse_offset_name(search->name, &object, &offset))
		return NULL;
	text_printf(&name, "%.*s", SLICE_ARGS(object));
	TRY(text_error(&name));

	vec_for_each(each, &known->functions)
		if ((*each)->symbol.size && (*each)->symbol.offset.value == offset.value &&
		    object_is_called((*each)->object, text_string(&name)))
			TRY(add_once(&search->seen, *each, search->found));
	if (search->found->functions.count)
		return NULL;
	vec_for_each(each, &known->functions)
		if (object_is_called((*each)->object, text_string(&name)))
			TRY(add_function_at(search, (*each)->object, offset));
	return NULL;
}

static struct error *search_by_name(struct function_search *search,
				    const struct function_list *known)
{
	vec_for_each(each, &known->functions)
		if (function_is_called(*each, search->name))
			TRY(add_once(&search->seen, *each, search->found));
	return NULL;
}

static struct error *search_by_symbol(struct function_search *search,
				      const struct function_list *known)
{
	vec_for_each(each, &known->functions)
		TRY(search_object_once(search, (*each)->object));
	return NULL;
}

/* Searches some functions and their objects, unless there is an answer already. */
static struct error *search_among(struct function_search *search, const struct function_list *known)
{
	if (!search->found->functions.count)
		TRY(search_by_name(search, known));
	if (!search->found->functions.count)
		TRY(search_by_symbol(search, known));
	if (!search->found->functions.count)
		TRY(search_by_offset(search, known));
	return NULL;
}

static struct error *list_functions_on_stacks(const struct profile *profile,
					      struct function_list *list)
{
	AUTO(table_free) struct table seen = { 0 };

	vec_for_each(row, &profile->rows)
		for (size_t i = 0; i < row->stack->depth; i++)
			TRY(add_once(&seen, stack_frame(profile, row->stack, i)->physical->function,
				     list));
	return NULL;
}

/* Stand-ins join forked JITs, but only the functions that were known before the search. */
static bool is_same_code(const struct builds *builds, const struct function *a,
			 const struct function *b)
{
	if (a->symbol.offset.value != b->symbol.offset.value || a->symbol.size != b->symbol.size)
		return false;
	if (builds_stand_in(builds, a) == builds_stand_in(builds, b))
		return true;
	return a->object && b->object && object_has_builds(a->object) &&
	       a->object->system == b->object->system &&
	       streq(a->object->short_name, b->object->short_name) &&
	       streq(object_build_name(a->object).text, object_build_name(b->object).text);
}

/*
 * Whether the listing of `other` leaves nothing for that of `function` to show. Without samples the
 * later load serves, since a kcore has the code of a module's last load only.
 */
static bool is_covered_by(const struct profile *profile, const struct function_samples *samples,
			  const struct function *function, const struct function *other)
{
	const struct sampled_function *own = function_samples_of(samples, function);
	const struct sampled_function *others = function_samples_of(samples, other);

	if (own)
		return own == others;
	return is_same_code(&profile->builds, function, other) &&
	       (others || !function->object || function->object->index <= other->object->index);
}

/* Keeps one function for all the loads of a build, in the place of the first. */
static void join_loads(const struct profile *profile, const struct function_samples *samples,
		       struct function_list *list)
{
	const struct function **items = list->functions.items;
	size_t kept = 0;

	vec_for_each(each, &list->functions) {
		size_t i = 0;

		while (i < kept && !is_covered_by(profile, samples, *each, items[i]) &&
		       !is_covered_by(profile, samples, items[i], *each))
			i++;
		if (i == kept)
			items[kept++] = *each;
		else if (!is_covered_by(profile, samples, *each, items[i]))
			items[i] = *each;
	}
	list->functions.count = kept;
}

struct error *find_functions(const struct profile *profile, const struct function_samples *samples,
			     const char *name, struct function_list *found)
{
	AUTO(search_free) struct function_search search = { profile->session, name, found };
	AUTO(vec_free) struct function_list sampled = { 0 }, on_stacks = { 0 };

	vec_for_each(each, &samples->functions)
		TRY(vec_push(&sampled.functions, (*each)->function));
	TRY(search_among(&search, &sampled));
	if (!found->functions.count) {
		TRY(list_functions_on_stacks(profile, &on_stacks));
		TRY(search_among(&search, &on_stacks));
	}
	join_loads(profile, samples, found);
	return NULL;
}

struct error *function_not_found(const char *name)
{
	struct slice object;
	struct file_offset offset;

	if (parse_offset_name(name, &object, &offset))
		return error_new(ERROR_NOT_FOUND,
				 "no object '%.*s' with samples or on a call chain has a function "
				 "at offset 0x%" PRIx64,
				 SLICE_ARGS(object), offset.value);
	return error_new(ERROR_NOT_FOUND,
			 "no object with samples or on a call chain has a function '%s'; "
			 "`perfsym report` lists the functions",
			 name);
}
