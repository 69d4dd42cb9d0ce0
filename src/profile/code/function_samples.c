#include "profile/code/function_samples.h"

static struct error *add_function(struct function_samples *samples, const struct profile_row *row,
				  size_t event_count)
{
	struct sampled_function *sampled =
		TRY_ALLOC(arena_new(&samples->arena, struct sampled_function));

	sampled->function = row->leaf->function;
	sampled->first_sequence = row->first_sequence;
	sampled->totals =
		TRY_ALLOC(arena_array(&samples->arena, event_count, sizeof(struct weight)));
	TRY(vec_push(&samples->functions, sampled));
	return table_add(&samples->by_function, (uintptr_t)sampled->function, sampled);
}

static struct error *add_row(struct function_samples *samples, const struct profile *profile,
			     const struct profile_row *row)
{
	struct sampled_function *sampled =
		table_get(&samples->by_function, (uintptr_t)row->leaf->function);
	size_t event = row->event->index;

	if (!sampled) {
		TRY(add_function(samples, row, profile->totals.count));
		sampled = *vec_last(&samples->functions);
	}
	weight_add(&sampled->totals[event], row->weight);

	double percent =
		percent_of(sampled->totals[event].period, profile->totals.items[event].period);

	sampled->percent = MAX(sampled->percent, percent);
	return vec_push(&sampled->places,
			(struct sampled_place){ row->leaf->place, event, row->weight });
}

static int hottest_first(const void *left, const void *right)
{
	const struct sampled_function *a = *(const struct sampled_function *const *)left;
	const struct sampled_function *b = *(const struct sampled_function *const *)right;

	if (a->percent != b->percent)
		return COMPARE(b->percent, a->percent);
	return COMPARE(a->first_sequence, b->first_sequence);
}

struct error *function_samples_collect(const struct profile *profile,
				       struct function_samples *samples)
{
	enum {
		AHEAD = 8
	};

	vec_for_each(row, &profile->rows) {
		/* Rows and their frames lie all over memory. */
		if (row + 2 * AHEAD < profile->rows.items + profile->rows.count) {
			prefetch(&row[2 * AHEAD]->leaf);
			prefetch(row[AHEAD]->leaf);
		}
		TRY(add_row(samples, profile, *row));
	}
	vec_sort(&samples->functions, hottest_first);
	return NULL;
}

void function_samples_free(struct function_samples *samples)
{
	vec_for_each(sampled, &samples->functions)
		vec_free(&(*sampled)->places);
	vec_free(&samples->functions);
	table_free(&samples->by_function);
	arena_free(&samples->arena);
}

const struct sampled_function *function_samples_of(const struct function_samples *samples,
						   const struct function *function)
{
	return table_get(&samples->by_function, (uintptr_t)function);
}
