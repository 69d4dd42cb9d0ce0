#include "object/jit/code_history.h"

#include "unit.h"

static void check_address(const struct code_history *history, uint64_t address, uint64_t time)
{
	const struct jit_code *latest = NULL, *last = NULL;
	size_t ever = 0;

	vec_for_each(code, &history->codes) {
		if (address - code->start.value >= code->size)
			continue;
		ever++;
		last = code;
		if (code->time <= time)
			latest = code;
	}
	assert_ptr_equal(code_history_find(history, RUNTIME_ADDR(address), time), latest);
	assert_ptr_equal(code_history_find_only(history, RUNTIME_ADDR(address)),
			 ever == 1 ? last : NULL);
}

TEST(any_history_agrees_with_a_plain_search)
{
	for (uint64_t count = 0, seed = 1; count < 100; count++) {
		AUTO(code_history_free) struct code_history history = { 0 };

		for (uint64_t i = 0; i < count; i++) {
			struct jit_code code = { .time = next_random(&seed) % 20, .name = "f" };

			code.start.value = 5 + next_random(&seed) % 200;
			code.size = next_random(&seed) % (i % 8 ? 12 : 200);
			assert_ok(code_history_add(&history, code));
		}
		assert_ok(code_history_finish(&history));
		for (uint64_t address = 0; address < 410; address++)
			check_address(&history, address, next_random(&seed) % 22);
	}
}

TEST(code_stops_at_the_top_of_memory)
{
	AUTO(code_history_free) struct code_history history = { 0 };

	assert_ok(code_history_add(&history, (struct jit_code){ 0, { UINT64_MAX - 8 }, 100, "f" }));
	assert_ok(code_history_finish(&history));
	assert_non_null(code_history_find(&history, RUNTIME_ADDR(UINT64_MAX - 1), 0));
	assert_null(code_history_find(&history, RUNTIME_ADDR(1), 0));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_history_agrees_with_a_plain_search),
		cmocka_unit_test(code_stops_at_the_top_of_memory),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
