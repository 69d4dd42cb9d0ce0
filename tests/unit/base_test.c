#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>

#include "base/intervals.h"
#include "base/pool.h"
#include "base/scan.h"
#include "base/shared_table.h"
#include "base/sort.h"
#include "base/table.h"
#include "base/text.h"
#include "unit.h"

TEST(table_behaves_like_an_array)
{
	AUTO(table_free) struct table table = { 0 };
	bool present[300] = { 0 };
	uint64_t seed = 2;

	for (int round = 0; round < 50000; round++) {
		size_t index = next_random(&seed) % ARRAY_SIZE(present);
		uint64_t key = index / 3;
		const bool *found;

		table_for_each_match(found, &table, key)
			if (found == &present[index])
				break;
		assert_int_equal(found != NULL, present[index]);
		if (present[index])
			table_remove(&table, key, &present[index]);
		else
			assert_ok(table_add(&table, key, &present[index]));
		present[index] = !present[index];
	}
}

/* Under UBSan this also shows that nothing is added to its NULL. */
TEST(a_zeroed_slice_is_empty)
{
	struct slice none = { 0 };

	assert_true(slice_is(slice_take_until(&none, "."), ""));
	assert_true(slice_is(slice_trim(none, " ", " "), ""));
	assert_true(slice_is(slice_cut(&none, ','), ""));
	assert_null(slice_end(none));
}

TEST(sort_is_stable)
{
	static struct {
		uint64_t key, position;
	} items[5000];
	uint64_t seed = 3;

	for (size_t count = ARRAY_SIZE(items); count; count /= 2) {
		for (size_t i = 0; i < count; i++) {
			items[i].key = i % 4 ? next_random(&seed) & 0xf0000300000000f1 : 1;
			items[i].position = i;
		}
		assert_ok(sort_by_key(items, count, sizeof(*items)));
		for (size_t i = 1; i < count; i++)
			assert_true(items[i - 1].key < items[i].key ||
				    (items[i - 1].key == items[i].key &&
				     items[i - 1].position < items[i].position));
	}
}

TEST(a_shared_table_finds_an_item_by_each_key_of_its_range)
{
	AUTO(shared_table_free) struct shared_table table = { .grain_bits = 4 };
	const void *holders[4096] = { 0 };
	const uint64_t base = -(uint64_t)ARRAY_SIZE(holders);
	uint64_t seed = 7;

	for (size_t first = 0, last; first < ARRAY_SIZE(holders); first = last + 1) {
		size_t reach = next_random(&seed) % 8;

		last = MIN(first + reach, first | 15);
		if (next_random(&seed) % 4 == 0)
			continue;
		for (size_t key = first; key <= last; key++)
			holders[key] = &holders[first];
		assert_ok(shared_table_add_range(
			&table, (struct key_range){ base + first, last - first }, &holders[first]));
	}
	for (size_t key = 0; key < ARRAY_SIZE(holders); key++)
		assert_ptr_equal(shared_table_get(&table, base + key), holders[key]);
}

TEST(intervals_that_touch_a_range_are_all_found)
{
	struct intervals intervals = { 0 };
	uint64_t seed = 1;

	for (int i = 0; i < 200; i++) {
		uint64_t first = next_random(&seed) % 1000;

		assert_ok(intervals_add(&intervals, first, next_random(&seed) % (i % 20 ? 9 : 300),
					NULL));
	}
	assert_ok(intervals_add(&intervals, 990, UINT64_MAX, NULL));
	assert_ok(intervals_finish(&intervals));
	for (uint64_t first = 0; first < 1400; first++) {
		uint64_t last = first + first % 7;
		const struct interval *found = NULL;

		for (size_t i = intervals.list.count; i--;) {
			const struct interval *each = &intervals.list.items[i];

			if (each->first <= last && each->last >= first)
				assert_ptr_equal(
					found = intervals_next(&intervals, first, last, found),
					each);
		}
		assert_true(found || first < 990);
		assert_null(intervals_next(&intervals, first, last, found));
	}
	vec_free(&intervals.list);
}

TEST(numbers_are_written_as_printf_writes_them)
{
	uint64_t seed = 4;
	char expected[128];

	for (int round = 0; round < 5000; round++) {
		AUTO(text_free) struct text text = { 0 };
		uint64_t value = next_random(&seed) >> round % 64;
		int width = round % 41 - 20;

		text_put_unsigned(&text, value, width);
		text_put_signed(&text, (int64_t)value, width);
		text_put_hex(&text, value, width);
		snprintf(expected, sizeof(expected), "%*" PRIu64 "%*" PRId64 "%*" PRIx64, width,
			 value, width, (int64_t)value, width, value);
		assert_string_equal(text_string(&text), expected);
	}
}

TEST(untrusted_text_cannot_drive_a_terminal)
{
	AUTO(text_free) struct text text = { 0 };

	text_put_safe(&text, "caf\xc3\xa9\n\033[2J\xff\xc2\x9b");
	assert_string_equal(text_string(&text), "caf\xc3\xa9\\x0a\\x1b[2J\\xff\\xc2\\x9b");
}

static struct error *fail_from_the_70th(void *context, size_t index)
{
	atomic_fetch_add((atomic_int *)context, 1);
	return index >= 70 ? error_new(ERROR_STOPPED, "step %zu", index) : NULL;
}

TEST(a_parallel_loop_reports_its_first_failure)
{
	AUTO(pool_destroyp) struct pool *pool = NULL;
	atomic_int steps = 0;

	assert_ok(pool_create(4, &pool));
	assert_ok(pool_for(pool, 70, fail_from_the_70th, &steps));
	assert_int_equal(steps, 70);
	assert_fails(pool_for(pool, 1000, fail_from_the_70th, &steps), "step 70");
}

struct noted_task {
	struct task task;
	bool has_run;
};

static void note_run(struct task *task, UNUSED unsigned worker)
{
	container_of(task, struct noted_task, task)->has_run = true;
}

TEST(a_waiting_owner_runs_every_task_but_the_spared_one)
{
	AUTO(pool_destroyp) struct pool *pool = NULL;
	struct noted_task spared = { { note_run } }, other = spared, awaited = spared;

	assert_ok(pool_create(1, &pool));
	pool_submit(pool, &other.task);
	pool_submit(pool, &awaited.task);
	pool_submit_first(pool, &spared.task);
	pool_wait(pool, &awaited.task, &spared.task);
	assert_true(other.has_run && awaited.has_run && !spared.has_run);

	pool_submit(pool, &awaited.task);
	pool_wait(pool, &awaited.task, NULL);
	assert_true(spared.has_run);
}

struct parent_task {
	struct task task;
	struct pool *pool;
	atomic_int *parents_on_worker;
	bool was_alone, knew_its_worker;
};

static void wait_for_child(struct task *task, unsigned worker)
{
	struct parent_task *parent = container_of(task, struct parent_task, task);
	struct noted_task child = { { note_run } };

	parent->was_alone = atomic_fetch_add(&parent->parents_on_worker[worker], 1) == 0;
	parent->knew_its_worker = pool_worker(parent->pool) == worker;
	pool_submit(parent->pool, &child.task);
	pool_wait(parent->pool, &child.task, NULL);
	atomic_fetch_sub(&parent->parents_on_worker[worker], 1);
}

TEST(a_parent_task_starts_no_other_while_it_waits)
{
	AUTO(pool_destroyp) struct pool *pool = NULL;
	atomic_int parents_on_worker[3] = { 0 };
	struct parent_task parents[50];

	assert_ok(pool_create(ARRAY_SIZE(parents_on_worker), &pool));
	for (size_t i = 0; i < ARRAY_SIZE(parents); i++) {
		parents[i] =
			(struct parent_task){ { wait_for_child, true }, pool, parents_on_worker };
		pool_submit(pool, &parents[i].task);
	}
	for (size_t i = 0; i < ARRAY_SIZE(parents); i++) {
		pool_wait(pool, &parents[i].task, NULL);
		assert_true(parents[i].was_alone && parents[i].knew_its_worker);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(table_behaves_like_an_array),
		cmocka_unit_test(a_shared_table_finds_an_item_by_each_key_of_its_range),
		cmocka_unit_test(a_zeroed_slice_is_empty),
		cmocka_unit_test(sort_is_stable),
		cmocka_unit_test(intervals_that_touch_a_range_are_all_found),
		cmocka_unit_test(numbers_are_written_as_printf_writes_them),
		cmocka_unit_test(untrusted_text_cannot_drive_a_terminal),
		cmocka_unit_test(a_parallel_loop_reports_its_first_failure),
		cmocka_unit_test(a_parent_task_starts_no_other_while_it_waits),
		cmocka_unit_test(a_waiting_owner_runs_every_task_but_the_spared_one),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
