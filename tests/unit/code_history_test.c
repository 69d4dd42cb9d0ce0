#include "format/jit/code_history.h"

#include "unit.h"

static void assert_range(struct code_range range, size_t first, size_t end)
{
	assert_int_equal(code_range_is_empty(range), !end);
	if (end) {
		assert_int_equal(range.first, first);
		assert_int_equal(range.end, end);
	}
}

static void check_address(const struct code_history *history, uint64_t address, uint64_t time)
{
	size_t first = 0, end = 0, first_then = 0, end_then = 0;
	bool was_sure = false, is_occupied;

	for (size_t i = 0; i < history->codes.count; i++) {
		const struct jit_code *code = &history->codes.items[i];

		if (address - code->start.value >= code->size)
			continue;
		first = end ? first : i;
		end = i + 1;
		if (code->came.since > time)
			continue;
		was_sure |= code->came.by <= time;
		first_then = end_then && code->came.by > time ? first_then : i;
		end_then = i + 1;
	}
	assert_range(code_history_over(history, RUNTIME_ADDR(address), code_history_all(history)),
		     first, end);
	assert_range(code_history_at(history, RUNTIME_ADDR(address),
				     (struct time_window){ time, time }, &is_occupied),
		     first_then, end_then);
	assert_int_equal(is_occupied, was_sure);
}

TEST(any_history_agrees_with_a_plain_search)
{
	for (uint64_t count = 0, seed = 1; count < 100; count++) {
		AUTO(code_history_free) struct code_history history = { 0 };

		for (uint64_t i = 0; i < count; i++) {
			struct jit_code code = { .came.since = i / 5 + next_random(&seed) % 3,
						 .name = "f" };

			code.came.by = code.came.since + next_random(&seed) % 3;
			code.start.value = 5 + next_random(&seed) % 200;
			code.size = next_random(&seed) % (i % 8 ? 12 : 200);
			assert_ok(code_history_add(&history, code));
			if (count % 2 && next_random(&seed) % 4 == 0)
				assert_ok(code_history_index(&history));
		}
		assert_ok(code_history_index(&history));
		assert_in_range(history.indexes.count, 0, 7);
		for (uint64_t address = 0; address < 410; address++)
			check_address(&history, address, next_random(&seed) % 26);
	}
}

TEST(code_stops_at_the_top_of_memory)
{
	AUTO(code_history_free) struct code_history history = { 0 };
	struct code_range all = { 0, 1 };

	assert_ok(code_history_add(&history,
				   (struct jit_code){ { 0 }, { UINT64_MAX - 8 }, 100, "f" }));
	assert_ok(code_history_index(&history));
	assert_range(code_history_over(&history, RUNTIME_ADDR(UINT64_MAX - 1), all), 0, 1);
	assert_range(code_history_over(&history, RUNTIME_ADDR(1), all), 0, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_history_agrees_with_a_plain_search),
		cmocka_unit_test(code_stops_at_the_top_of_memory),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
