#include "profile/builds.h"

#include "object/jit/jit_program.h"
#include "profile/name_match.h"
#include "resolve/build.h"

enum {
	TAG_DIGITS = 8 /* the least number; a tag is longer if builds would otherwise share it */
};

/* An object that has the same short name as another of the same host or guest. */
struct object_namesake {
	struct object *object;
	struct build_name build;
	bool is_sampled;
	/* The first namesake with this name, and the first with both this name and this build. */
	const struct object_namesake *first_of_name, *first_of_build;
};

struct build_comparer {
	struct builds *builds;
	struct session *session;
	VEC(struct object_namesake) namesakes;
	struct table by_object;
	struct table by_name, by_place; /* the first function seen with each name or place */
};

static void comparer_free(struct build_comparer *comparer)
{
	vec_free(&comparer->namesakes);
	table_free(&comparer->by_object);
	table_free(&comparer->by_name);
	table_free(&comparer->by_place);
}

static int compare_names(const struct object_namesake *a, const struct object_namesake *b)
{
	return COMPARE(a->object->system->guest_pid, b->object->system->guest_pid)
		       ?: strcmp(a->object->short_name, b->object->short_name);
}

static int compare_namesakes(const void *left, const void *right)
{
	const struct object_namesake *a = left, *b = right;

	return compare_names(a, b)
		       ?: strcmp(a->build.text, b->build.text)
		       ?: COMPARE(a->object->index, b->object->index);
}

/* Sorts the namesakes, and drops each whose name no other has. */
static struct error *keep_namesakes(struct build_comparer *comparer)
{
	struct object_namesake *list = comparer->namesakes.items;
	size_t count = comparer->namesakes.count, kept = 0;

	vec_sort(&comparer->namesakes, compare_namesakes);
	for (size_t i = 0; i < count; i++)
		if ((kept && compare_names(&list[kept - 1], &list[i]) == 0) ||
		    (i + 1 < count && compare_names(&list[i], &list[i + 1]) == 0))
			list[kept++] = list[i];
	comparer->namesakes.count = kept;

	table_free(&comparer->by_object);
	vec_for_each(namesake, &comparer->namesakes)
		TRY(table_add(&comparer->by_object, (uintptr_t)namesake->object, namesake));
	return NULL;
}

static struct object_namesake *namesake_of(const struct build_comparer *comparer,
					   const struct function *function)
{
	return table_get(&comparer->by_object, (uintptr_t)function->object);
}

static struct error *find_namesakes(struct build_comparer *comparer)
{
	size_t function_count = session_function_count(comparer->session), kept = 0;

	vec_for_each(object, &session_catalog(comparer->session)->objects)
		if (object_has_builds(*object))
			TRY(vec_push(&comparer->namesakes, (struct object_namesake){ *object }));
	TRY(keep_namesakes(comparer));

	for (uint32_t id = 0; comparer->namesakes.count && id < function_count; id++) {
		struct object_namesake *namesake =
			namesake_of(comparer, session_function(comparer->session, id));

		if (namesake)
			namesake->is_sampled = true;
	}
	vec_for_each(namesake, &comparer->namesakes) {
		if (namesake->is_sampled)
			comparer->namesakes.items[kept++] =
				(struct object_namesake){ namesake->object,
							  object_build_name(namesake->object) };
	}
	comparer->namesakes.count = kept;
	return keep_namesakes(comparer);
}

static struct error *set_tag(struct object_namesake *namesake, size_t length)
{
	struct object *object = namesake->object;
	struct catalog *catalog = object->system->catalog;

	if (strlen(object_build_tag(object)) == 1 + length)
		return NULL;

	LOCK(&catalog->lock);
	object->tagged_name = TRY_ALLOC(arena_printf(&catalog->arena, "%s@%.*s", object->short_name,
						     (int)length, namesake->build.text));
	return NULL;
}

static size_t digits_start(const struct build_name *build)
{
	const char *dash = strchr(build->text, '-');

	return dash ? (size_t)(dash + 1 - build->text) : 0;
}

static size_t length_that_differs(const struct build_name *a, const struct build_name *b)
{
	size_t same = 0;

	while (a->text[same] == b->text[same])
		same++;
	return same + 1;
}

/* Tags a sorted range of objects of one name, if they are not all of one build. */
static struct error *tag_builds(struct builds *builds, struct object_namesake *first,
				struct object_namesake *end)
{
	size_t length = 0;

	first->first_of_name = first->first_of_build = first;
	for (struct object_namesake *each = first + 1; each < end; each++) {
		bool is_new = !streq(each[-1].build.text, each->build.text);

		each->first_of_name = first;
		each->first_of_build = is_new ? each : each[-1].first_of_build;
		if (is_new)
			length = MAX(length, length_that_differs(&each[-1].build, &each->build));
	}
	for (struct object_namesake *each = first; length && each < end; each++) {
		size_t wanted = MAX(length, digits_start(&each->build) + TAG_DIGITS);

		TRY(set_tag(each, strnlen(each->build.text, wanted)));
		builds->has_tags = true;
	}
	return NULL;
}

static bool is_same_place(const struct function *a, const struct function *b)
{
	return a->mode == b->mode && a->is_inlined == b->is_inlined &&
	       a->symbol.offset.value == b->symbol.offset.value;
}

static struct error *find_stand_in(struct build_comparer *comparer,
				   const struct object_namesake *build,
				   const struct function *function)
{
	uint64_t hash = hash_pointer(
		hash_add(hash_string(function->name), function->symbol.offset.value), build);
	const struct function *first;

	table_for_each_match(first, &comparer->by_place, hash)
		if (namesake_of(comparer, first)->first_of_build == build &&
		    is_same_place(first, function) && streq(first->name, function->name))
			break;
	comparer->builds->functions.items[function->id].stand_in = first;
	return first ? NULL : table_add(&comparer->by_place, hash, function);
}

/* Finds the first function of this name in any build of its object, which may be `function`. */
static struct error *find_first_of_name(struct build_comparer *comparer,
					const struct function *function,
					const struct function **first)
{
	const struct object_namesake *family = namesake_of(comparer, function)->first_of_name;
	uint64_t hash = hash_pointer(hash_string(function->name), family);

	table_for_each_match(*first, &comparer->by_name, hash)
		if (namesake_of(comparer, *first)->first_of_name == family &&
		    streq((*first)->name, function->name))
			return NULL;
	*first = function;
	return table_add(&comparer->by_name, hash, function);
}

static struct error *tag_function(struct builds *builds, const struct function *function)
{
	const char **name = &builds->functions.items[function->id].tagged_name;

	if (!*name)
		*name = TRY_ALLOC(arena_printf(&builds->arena, "%s%s", function->name,
					       object_build_tag(function->object)));
	return NULL;
}

/* The first pass tags the first function of each ambiguous name. The second tags the rest. */
static struct error *compare_function(struct build_comparer *comparer,
				      const struct function *function, bool is_first_pass)
{
	const struct object_namesake *namesake = namesake_of(comparer, function);
	struct builds *builds = comparer->builds;
	const struct function *first;

	if (!namesake)
		return NULL;
	TRY(find_first_of_name(comparer, function, &first));
	if (!is_first_pass)
		return builds->functions.items[first->id].tagged_name
			       ? tag_function(builds, function)
			       : NULL;
	if (namesake_of(comparer, first)->first_of_build != namesake->first_of_build)
		TRY(tag_function(builds, first));
	return find_stand_in(comparer, namesake->first_of_build, function);
}

static bool has_jit_family(struct session *session)
{
	vec_for_each(object, &session_catalog(session)->objects)
		if ((*object)->jit && (*object)->jit->family_pid != (*object)->identity.pid)
			return true;
	return false;
}

static struct error *match_jit_functions(struct builds *builds, struct session *session)
{
	AUTO(vec_free) VEC(const struct function *) functions = { 0 };

	TRY(vec_resize(&builds->functions, session_function_count(session)));
	for (uint32_t id = 0; id < builds->functions.count; id++)
		if (function_is_jit(session_function(session, id)))
			TRY(vec_push(&functions, session_function(session, id)));
	return match_functions_by_name(functions.items, functions.count, builds);
}

struct error *builds_compare(struct builds *builds, struct session *session)
{
	AUTO(comparer_free) struct build_comparer comparer = { builds, session };

	builds_free(builds);
	if (has_jit_family(session))
		TRY(match_jit_functions(builds, session));
	TRY(find_namesakes(&comparer));
	if (!comparer.namesakes.count)
		return NULL;

	struct object_namesake *last = vec_last(&comparer.namesakes);

	for (struct object_namesake *first = comparer.namesakes.items, *end; first <= last;
	     first = end) {
		for (end = first + 1; end <= last && compare_names(first, end) == 0;)
			end++;
		TRY(tag_builds(builds, first, end));
	}

	TRY(vec_resize(&builds->functions, session_function_count(session)));
	for (uint32_t id = 0; id < builds->functions.count; id++)
		TRY(compare_function(&comparer, session_function(session, id), true));
	for (uint32_t id = 0; builds->has_tags && id < builds->functions.count; id++)
		TRY(compare_function(&comparer, session_function(session, id), false));
	return NULL;
}

void builds_free(struct builds *builds)
{
	vec_free(&builds->functions);
	arena_free(&builds->arena);
	builds->has_tags = false;
}
