#include "profile/code/function_samples.h"

/*
 * Returns a key that a function has in all loads of its build, or 0 if it shares no samples. Forked
 * workers may have compiled one name to different code, so the key covers the function's extent.
 */
static uint64_t stand_in_key(const struct profile *profile, const struct function *function)
{
	const struct object *object = function->object;

	if (!profile->builds.functions.count || !object)
		return 0;
	if (object_is_in_kernel(object) &&
	    text_pokes_quiet_span(object, &function->symbol, AFTER_ALL_POKES).start)
		return 0;
	return hash_pointer(
		hash_add(hash_add(0, function->symbol.offset.value), function->symbol.size),
		builds_stand_in(&profile->builds, function));
}

static struct error *add_function(struct function_samples *samples, const struct profile *profile,
				  const struct function *function, struct sampled_function **result)
{
	uint64_t stand_in = stand_in_key(profile, function);

	*result = stand_in ? table_get(&samples->by_stand_in, stand_in) : NULL;
	if (!*result) {
		struct sampled_function *sampled = *result =
			TRY_ALLOC(arena_new(&samples->arena, struct sampled_function));

		sampled->function = function;
		sampled->number = samples->functions.count;
		sampled->totals = TRY_ALLOC(
			arena_array(&samples->arena, profile->totals.count, sizeof(struct weight)));
		TRY(vec_push(&samples->functions, sampled));
		if (stand_in)
			TRY(table_add(&samples->by_stand_in, stand_in, sampled));
	}
	return table_add(&samples->by_function, (uintptr_t)function, *result);
}

/* Lets each gathered function be found by its copies in the other loads of its build too. */
static struct error *add_other_loads(struct function_samples *samples,
				     const struct profile *profile)
{
	for (uint32_t id = 0; id < profile->builds.functions.count; id++) {
		const struct function *function = session_function(profile->session, id);
		uint64_t stand_in = stand_in_key(profile, function);
		struct sampled_function *sampled;

		if (stand_in && table_get(&samples->by_stand_in, stand_in) &&
		    !function_samples_of(samples, function))
			TRY(add_function(samples, profile, function, &sampled));
	}
	return NULL;
}

static struct error *add_place(struct function_samples *samples, const struct profile *profile,
			       const struct function *function, struct sampled_place place)
{
	struct sampled_function *sampled = table_get(&samples->by_function, (uintptr_t)function);
	size_t event = place.event_index;

	if (!sampled)
		TRY(add_function(samples, profile, function, &sampled));
	/* A kcore has the code of a module's last load only. */
	if (function != sampled->function &&
	    function->object->index > sampled->function->object->index)
		sampled->function = function;
	weight_add(&sampled->totals[event], place.weight);

	double percent =
		percent_of(sampled->totals[event].period, profile->totals.items[event].period);

	sampled->percent = MAX(sampled->percent, percent);
	return samples->omits_places ? NULL : vec_push(&sampled->places, place);
}

static int hottest_first(const void *left, const void *right)
{
	const struct sampled_function *a = *(const struct sampled_function *const *)left;
	const struct sampled_function *b = *(const struct sampled_function *const *)right;

	if (a->percent != b->percent)
		return COMPARE(b->percent, a->percent);
	return COMPARE(a->number, b->number);
}

struct error *function_samples_collect(const struct profile *profile,
				       struct function_samples *samples)
{
	enum {
		AHEAD = 8
	};

	vec_for_each(row, &profile->rows) {
		if (vec_last(&profile->rows) - row >= 2 * AHEAD) {
			prefetch(row[2 * AHEAD].stack);
			prefetch(row[AHEAD].stack->leaf);
		}
		TRY(add_place(samples, profile, row->stack->leaf->function,
			      (struct sampled_place){ row->context->code_time,
						      frame_position(row->stack->leaf),
						      row->context->event->index, row->weight }));
	}
	vec_sort(&samples->functions, hottest_first);
	return add_other_loads(samples, profile);
}

void function_samples_free(struct function_samples *samples)
{
	vec_for_each(sampled, &samples->functions)
		vec_free(&(*sampled)->places);
	vec_free(&samples->functions);
	table_free(&samples->by_function);
	table_free(&samples->by_stand_in);
	arena_free(&samples->arena);
}

const struct sampled_function *function_samples_of(const struct function_samples *samples,
						   const struct function *function)
{
	return table_get(&samples->by_function, (uintptr_t)function);
}
