#include "diff/naming.h"

enum {
	LEAST_PERCENT_OF_RUN = 1,
	NAMED_PERCENT = 50,
	UNNAMED_PERCENT = 10, /* a stripped file still names what it exports */
};

struct dso_samples {
	const struct object *object;
	uint64_t all, named;
};

static struct error *add_dso(struct naming_check *check, const struct dso_samples *samples,
			     const char *path)
{
	const char *name = samples->object->short_name;
	double named = percent_of(samples->named, samples->all);
	struct dso_naming *dso;

	table_for_each_match(dso, &check->by_name, hash_string(name))
		if (streq(dso->short_name, name))
			break;
	if (!dso) {
		dso = TRY_ALLOC(arena_new(&check->arena, struct dso_naming));
		dso->short_name = TRY_ALLOC(arena_strdup(&check->arena, name));
		TRY(table_add(&check->by_name, hash_string(name), dso));
	}
	if (named > NAMED_PERCENT && !dso->named_in)
		dso->named_in = path;
	if (named < UNNAMED_PERCENT && !dso->unnamed_in)
		dso->unnamed_in = path;
	/* Within one recording, that is two files of one name. */
	if (!check->uneven && dso->named_in && dso->unnamed_in && dso->named_in != dso->unnamed_in)
		check->uneven = dso;
	return NULL;
}

struct error *naming_check_add(struct naming_check *check, const struct profile *profile,
			       const char *path)
{
	AUTO(vec_free) VEC(struct dso_samples) by_object = { 0 };
	uint64_t total = 0;

	TRY(vec_resize(&by_object, session_catalog(profile->session)->objects.count));
	vec_for_each(row, &profile->rows) {
		const struct function *function = row->stack->leaf->function;

		total += row->weight.samples;
		if (!function->object)
			continue;

		struct dso_samples *samples = &by_object.items[function->object->index];

		samples->object = function->object;
		samples->all += row->weight.samples;
		samples->named += function->is_named ? row->weight.samples : 0;
	}
	vec_for_each(samples, &by_object)
		if (samples->object && percent_of(samples->all, total) > LEAST_PERCENT_OF_RUN)
			TRY(add_dso(check, samples, path));
	return NULL;
}

void naming_check_free(struct naming_check *check)
{
	table_free(&check->by_name);
	arena_free(&check->arena);
}
