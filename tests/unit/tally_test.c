#include "profile/tally.h"

#include "unit.h"

enum {
	KEYS = 50000,
	ADDITIONS = 300000,
};

/* They differ in their high bits only. */
static uint64_t key_of(size_t index)
{
	return (uint64_t)index << 32;
}

TEST(tallies_add_up_like_an_array)
{
	AUTO_FREE struct tally_entry *model = calloc(KEYS, sizeof(*model));
	AUTO(tally_free) struct tally sum = { 0 };
	struct tally parts[3] = { 0 };
	uint64_t seed = 5;
	size_t distinct = 0;

	assert_non_null(model);
	for (uint64_t sequence = ADDITIONS; sequence > 0; sequence--) {
		size_t index = next_random(&seed) % KEYS >> next_random(&seed) % 16;
		uint64_t period = next_random(&seed) % 3;

		distinct += !model[index].weight.samples;
		model[index].first_sequence = sequence;
		weight_add(&model[index].weight, (struct weight){ 1, period });
		assert_ok(tally_add(&parts[sequence % ARRAY_SIZE(parts)], key_of(index), period,
				    sequence));
	}
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		assert_ok(tally_settle(&parts[i]));
		assert_ok(tally_absorb(&sum, &parts[i]));
	}
	assert_ok(tally_sort(&sum, NULL));

	assert_int_equal(sum.entries.count, distinct);
	vec_for_each(entry, &sum.entries) {
		const struct tally_entry *expected = &model[entry->key >> 32];

		assert_true(entry == sum.entries.items ||
			    entry[-1].first_sequence < entry->first_sequence);
		assert_int_equal(entry->first_sequence, expected->first_sequence);
		assert_int_equal(entry->weight.samples, expected->weight.samples);
		assert_int_equal(entry->weight.period, expected->weight.period);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(tallies_add_up_like_an_array),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
