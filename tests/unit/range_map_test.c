#include "format/dwarf/range_map.h"

#include "unit.h"

enum {
	SPAN = 200,
	LOWEST_CODE = 10
};

TEST(the_highest_owner_wins_at_every_address)
{
	for (uint64_t seed = 0; seed < 300; seed++) {
		AUTO(range_list_free) struct range_list list = { .lowest_code = LOWEST_CODE };
		AUTO(range_map_free) struct range_map map = { 0 };
		uint64_t random = seed, winners[SPAN] = { 0 }; /* each plus one */

		for (uint64_t i = 0; i < seed % 60; i++) {
			struct owned_range range = { next_random(&random) % SPAN };

			range.end = next_random(&random) % SPAN;
			range.owner = next_random(&random) % 40;
			assert_ok(range_list_add(&list, range));
			for (uint64_t at = range.start;
			     range.start >= LOWEST_CODE && at < range.end; at++)
				winners[at] = MAX(winners[at], range.owner + 1);
		}
		assert_ok(range_map_build(&list, &map));
		for (uint64_t at = 0; at < SPAN; at++)
			assert_int_equal(range_map_owner(&map, LINK_ADDR(at)), winners[at] - 1);
	}
}

TEST(a_range_may_reach_the_top_of_memory)
{
	AUTO(range_list_free) struct range_list list = { 0 };
	AUTO(range_map_free) struct range_map map = { 0 };

	assert_ok(range_list_add(&list, (struct owned_range){ 1, UINT64_MAX, 7 }));
	assert_ok(range_map_build(&list, &map));
	assert_int_equal(range_map_owner(&map, LINK_ADDR(UINT64_MAX - 1)), 7);
	assert_int_equal(range_map_owner(&map, LINK_ADDR(UINT64_MAX)), NO_OWNER);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_highest_owner_wins_at_every_address),
		cmocka_unit_test(a_range_may_reach_the_top_of_memory),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
