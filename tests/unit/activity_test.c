#include "profile/activity.h"

#include "unit.h"

enum {
	ADDITIONS = 20000,
	SUBJECTS = 3,
};

#define LENGTH INT64_C(10000000000)

/* Points, spans and samples without a time, of which some lie before the first sample. */
static void add_random(struct activity *activity, uint64_t *seed, int64_t latest)
{
	struct activity_cell cell = { next_random(seed) % SUBJECTS, next_random(seed) % 2,
				      .period = next_random(seed) % LENGTH >>
						next_random(seed) % 40 };
	int64_t time = (int64_t)(next_random(seed) % (uint64_t)latest) - latest / 16;
	uint64_t kind = next_random(seed) % 16;

	assert_ok(kind == 0   ? activity_add_untimed(activity, cell)
		  : kind == 1 ? activity_add_span(activity, cell, time)
			      : activity_add_at(activity, cell, time));
}

TEST(the_cells_do_not_depend_on_how_samples_were_divided)
{
	AUTO(activity_free) struct activity whole = { 0 }, sum = { 0 };
	struct activity parts[8] = { 0 };
	uint64_t seed = 1, same_seed = 1, samples = 0;

	/* The parts cover ever longer times, and so have slices of different widths. */
	for (int64_t i = 1; i <= ADDITIONS; i++) {
		add_random(&whole, &seed, 25 * i * i);
		add_random(&parts[(i - 1) * (int64_t)ARRAY_SIZE(parts) / ADDITIONS], &same_seed,
			   25 * i * i);
	}
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		assert_ok(activity_absorb(&sum, &parts[i * 3 % ARRAY_SIZE(parts)]));
	assert_ok(activity_merge(&whole, NULL));
	assert_ok(activity_merge(&sum, NULL));

	assert_in_range(activity_slice_count(&whole), MOST_SLICES / 2, MOST_SLICES);
	assert_int_equal(whole.doublings, sum.doublings);
	assert_int_equal(whole.cells.count, sum.cells.count);
	assert_memory_equal(whole.cells.items, sum.cells.items,
			    whole.cells.count * sizeof(struct activity_cell));
	vec_for_each(cell, &sum.cells)
		samples += cell->samples;
	assert_int_equal(samples, ADDITIONS);
}

/* Checks the true period of each slice, from the first to the last. */
static void check_periods(struct activity *activity, const uint64_t *expected, size_t count)
{
	uint64_t open = 0;

	assert_ok(activity_merge(activity, NULL));
	assert_int_equal(activity_slice_count(activity), count);
	for (size_t i = 0; i < count; i++) {
		uint64_t period = 0;

		vec_for_each(cell, &activity->cells) {
			if (cell->slice == activity->first + (int64_t)i) {
				period = cell->period;
				open += (uint64_t)cell->opened;
			}
		}
		assert_int_equal(period + open * activity_slice_width(activity), expected[i]);
	}
	assert_int_equal(open, 0);
}

TEST(a_span_is_divided_at_the_edges_of_slices)
{
	static const uint64_t fine[] = { 25000, 125000, 125000, 125000, 125000 },
			      coarse[] = { 25000, 250000, 250000 };
	AUTO(activity_free) struct activity activity = { 0 };

	assert_ok(activity_add_span(&activity, (struct activity_cell){ .period = 525000 }, -25000));
	assert_int_equal(activity.cells.count, 2);
	check_periods(&activity, fine, ARRAY_SIZE(fine));
	activity_coarsen(&activity);
	check_periods(&activity, coarse, ARRAY_SIZE(coarse));
}

TEST(the_longest_span_loses_nothing)
{
	AUTO(activity_free) struct activity activity = { 0 };
	uint64_t period = 0;

	assert_ok(activity_add_at(&activity, (struct activity_cell){ 0 }, INT64_MIN));
	assert_ok(activity_add_span(&activity, (struct activity_cell){ .period = UINT64_MAX },
				    INT64_MAX));
	assert_in_range(activity_slice_count(&activity), 2, MOST_SLICES);
	vec_for_each(cell, &activity.cells)
		period += cell->period - (uint64_t)(cell->opened * (int64_t)cell->slice) *
						 activity_slice_width(&activity);
	assert_int_equal(period, UINT64_MAX);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_cells_do_not_depend_on_how_samples_were_divided),
		cmocka_unit_test(a_span_is_divided_at_the_edges_of_slices),
		cmocka_unit_test(the_longest_span_loses_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
