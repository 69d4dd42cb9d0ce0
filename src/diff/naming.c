#include "diff/naming.h"

#define LEAST_PERCENT_OF_RUN 1

/* One recording's samples in a dso. With callees, a sample may count more than once. */
struct dso_samples {
	struct object *object;
	uint64_t named, unnamed, stripped;
};

static struct dso_naming *find_dso(const struct naming_check *check, const char *short_name)
{
	struct dso_naming *dso;

	table_for_each_match(dso, &check->by_name, hash_string(short_name))
		if (streq(dso->short_name, short_name))
			break;
	return dso;
}

const struct dso_naming *naming_of(const struct naming_check *check, const char *short_name)
{
	return find_dso(check, short_name);
}

static enum symbol_supply supply_of(struct object *object)
{
	if (object_is_stripped(object))
		return SYMBOLS_EXPORTED;
	return object_has_source_for(object, NEED_SYMBOLS) ? SYMBOLS_ALL : SYMBOLS_NONE;
}

static struct error *add_dso(struct naming_check *check, const struct dso_samples *samples,
			     uint64_t total, const char *path)
{
	const char *name = samples->object->short_name;
	struct naming_witness witness = { path, supply_of(samples->object) };
	struct dso_naming *dso = find_dso(check, name);

	if (!dso) {
		dso = TRY_ALLOC(arena_new(&check->arena, struct dso_naming));
		dso->short_name = TRY_ALLOC(arena_strdup(&check->arena, name));
		TRY(vec_push(&check->dsos, dso));
		TRY(table_add(&check->by_name, hash_string(name), dso));
	}
	if (percent_of(samples->named, total) > LEAST_PERCENT_OF_RUN &&
	    (!dso->named.path || witness.supply > dso->named.supply))
		dso->named = witness;
	if (percent_of(samples->unnamed, total) > LEAST_PERCENT_OF_RUN &&
	    (!dso->unnamed.path || witness.supply < dso->unnamed.supply))
		dso->unnamed = witness;
	dso->stripped_samples += samples->stripped;
	return NULL;
}

static void count_frame(struct dso_samples *by_object, const struct frame *frame, uint64_t samples)
{
	struct object *object = frame_object(frame);

	if (!object)
		return;
	by_object[object->index].object = object;
	by_object[object->index].named += frame->is_named ? samples : 0;
	by_object[object->index].unnamed += frame->is_named ? 0 : samples;
}

struct error *naming_check_add(struct naming_check *check, const struct histogram *histogram,
			       const char *path)
{
	const struct histogram_options *options = &histogram->options;
	AUTO(vec_free) VEC(struct dso_samples) by_object = { 0 };
	uint64_t total = 0;

	TRY(vec_resize(&by_object, session_catalog(histogram->profile->session)->objects.count));
	vec_for_each(row, &histogram->profile->rows) {
		const struct function *leaf = row->stack->leaf->function;
		uint64_t samples = row->weight.samples;

		if (leaf->is_absent || !histogram_admits(options, row) ||
		    (options->filter && !filter_accepts_function(options->filter, leaf)))
			continue;
		total += samples;
		count_frame(by_object.items, row->stack->leaf, samples);
		for (size_t i = 1; options->children && i < row->stack->depth; i++)
			count_frame(by_object.items, stack_frame(histogram->profile, row->stack, i),
				    samples);
		if (!leaf->is_named && leaf->symbol.size)
			by_object.items[leaf->object->index].stripped += samples;
		else if (!leaf->is_named)
			check->shapeless_samples += samples;
	}
	check->samples += total;
	vec_for_each(samples, &by_object)
		if (samples->object)
			TRY(add_dso(check, samples, total, path));
	return NULL;
}

double naming_merged_percent(const struct naming_check *check, const struct unnamed_builds *builds)
{
	uint64_t merged = check->shapeless_samples;

	vec_for_each(dso, &check->dsos)
		if (unnamed_builds_differ(builds, (*dso)->short_name))
			merged += (*dso)->stripped_samples;
	return percent_of(merged, check->samples);
}

void naming_check_free(struct naming_check *check)
{
	vec_free(&check->dsos);
	table_free(&check->by_name);
	arena_free(&check->arena);
}
