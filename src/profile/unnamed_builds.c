#include "profile/unnamed_builds.h"

#include "resolve/build.h"

struct unnamed_dso {
	const char *short_name;
	struct build_name first_build;
	bool has_other_builds;
};

static struct unnamed_dso *find_dso(const struct unnamed_builds *builds, const char *short_name)
{
	struct unnamed_dso *dso;

	table_for_each_match(dso, &builds->by_name, hash_string(short_name))
		if (streq(dso->short_name, short_name))
			break;
	return dso;
}

static struct error *add_object(struct unnamed_builds *builds, struct object *object)
{
	struct unnamed_dso *dso = find_dso(builds, object->short_name);
	struct build_name build = object_build_name(object);

	if (dso) {
		dso->has_other_builds |= !streq(dso->first_build.text, build.text);
		return NULL;
	}
	dso = TRY_ALLOC(arena_new(&builds->arena, struct unnamed_dso));
	dso->short_name = TRY_ALLOC(arena_strdup(&builds->arena, object->short_name));
	dso->first_build = build;
	return table_add(&builds->by_name, hash_string(dso->short_name), dso);
}

struct error *unnamed_builds_add(struct unnamed_builds *builds, struct session *session)
{
	AUTO(vec_free) VEC(bool) was_added = { 0 };
	size_t function_count = session_function_count(session);

	TRY(vec_resize(&was_added, session_catalog(session)->objects.count));
	for (uint32_t id = 0; id < function_count; id++) {
		const struct function *function = session_function(session, id);
		struct object *object = function->object;

		if (function->is_named || !object || was_added.items[object->index])
			continue;
		was_added.items[object->index] = true;
		TRY(add_object(builds, object));
	}
	return NULL;
}

bool unnamed_builds_differ(const struct unnamed_builds *builds, const char *short_name)
{
	const struct unnamed_dso *dso = find_dso(builds, short_name);

	return dso && dso->has_other_builds;
}

void unnamed_builds_free(struct unnamed_builds *builds)
{
	table_free(&builds->by_name);
	arena_free(&builds->arena);
}
