#include "profile/code/data_profile.h"

#include "base/limits.h"

struct data_collector {
	const struct profile *profile;
	const struct sampled_function *const *functions;
	struct data_profile *data;

	/* The place that is being counted. */
	const struct sampled_place *place;
	struct sampled_type *type;
	VEC(uint64_t) counted; /* the keys of the fields that have it already */
	struct error *error;
};

static struct weight *new_weights(const struct data_collector *collector)
{
	return arena_array(&collector->data->arena, collector->profile->totals.count + 1,
			   sizeof(struct weight));
}

static struct error *count_for_key(struct data_collector *collector, uint64_t key)
{
	struct weight *weights = table_get(&collector->type->fields, key);

	vec_for_each(counted, &collector->counted)
		if (*counted == key)
			return NULL;
	if (!weights)
		TRY(table_add(&collector->type->fields, key,
			      weights = TRY_ALLOC(new_weights(collector))));
	weight_add(&weights[collector->place->event_index], collector->place->weight);
	return vec_push(&collector->counted, key);
}

static uint64_t count_for_path(struct data_collector *collector, const struct field_step *step)
{
	uint64_t key = step ? count_for_path(collector, step->outer) : 0;

	if (!step || !step->member)
		return key;
	key = field_key(key, step->member);
	collector->error = collector->error ?: count_for_key(collector, key);
	return key;
}

static void count_for_field(void *context, const struct touched_field *field)
{
	const size_t most_counted = 4 * LIMIT_TYPE_NESTING;
	struct data_collector *collector = context;

	if (collector->counted.count < most_counted)
		count_for_path(collector, field->path);
}

/* Types of one name and layout are one, within a build. */
static struct error *find_type(struct data_collector *collector, const struct function *function,
			       const struct data_type *type)
{
	struct data_profile *data = collector->data;
	uint64_t key = hash_add(hash_add(type->signature, hash_string(type->name)),
				hash_add(hash_string(function_object_name(function)),
					 hash_string(object_build_tag(function->object))));

	collector->type = table_get(&data->by_key, key);
	if (collector->type)
		return NULL;
	collector->type = TRY_ALLOC(arena_new(&data->arena, struct sampled_type));
	*collector->type = (struct sampled_type){ type, function, TRY_ALLOC(new_weights(collector)),
						  .number = data->types.count };
	TRY(vec_push(&data->types, collector->type));
	return table_add(&data->by_key, key, collector->type);
}

static struct error *count_function(struct data_collector *collector,
				    const struct sampled_function *sampled)
{
	const struct function *function = sampled->function;
	const struct profile *profile = collector->profile;
	struct function_accesses accesses;

	TRY(object_accesses_in(function->object, &function->symbol, &accesses));
	vec_for_each(place, &sampled->places) {
		size_t event = place->event_index;
		const struct memory_access *access = access_sampled(
			&accesses, place->position, profile->events.items[event]->skids);

		weight_add(&collector->data->by_kind[access->kind][event], place->weight);
		if (access->kind != ACCESS_TYPED)
			continue;
		TRY(find_type(collector, function, access->touched.type));

		struct sampled_type *type = collector->type;

		weight_add(&type->totals[event], place->weight);
		type->percent = MAX(type->percent, percent_of(type->totals[event].period,
							      profile->totals.items[event].period));
		collector->place = place;
		collector->counted.count = 0;
		type_visit_fields(&access->touched, count_for_field, collector);
		TRY(TAKE(collector->error));
	}
	return NULL;
}

static struct error *follow_function(void *context, size_t index)
{
	const struct function *function =
		((struct data_collector *)context)->functions[index]->function;
	struct function_accesses accesses;

	return object_accesses_in(function->object, &function->symbol, &accesses);
}

static int hottest_first(const void *left, const void *right)
{
	const struct sampled_type *a = *(const struct sampled_type *const *)left;
	const struct sampled_type *b = *(const struct sampled_type *const *)right;

	return COMPARE(b->percent, a->percent) ?: COMPARE(a->number, b->number);
}

static void collector_free(struct data_collector *collector)
{
	vec_free(&collector->counted);
}

struct error *data_profile_collect(const struct profile *profile,
				   const struct sampled_function *const *functions, size_t count,
				   struct data_profile *data)
{
	AUTO(collector_free) struct data_collector collector = { profile, functions, data };

	for (size_t kind = 0; kind < ARRAY_SIZE(data->by_kind); kind++)
		data->by_kind[kind] = TRY_ALLOC(new_weights(&collector));
	TRY(pool_for(profile->pool, count, follow_function, &collector));
	for (size_t i = 0; i < count; i++)
		TRY(count_function(&collector, functions[i]));
	vec_sort(&data->types, hottest_first);
	return NULL;
}

void data_profile_free(struct data_profile *data)
{
	vec_for_each(type, &data->types)
		table_free(&(*type)->fields);
	vec_free(&data->types);
	table_free(&data->by_key);
	arena_free(&data->arena);
}
