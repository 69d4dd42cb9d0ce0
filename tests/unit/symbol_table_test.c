#include "format/symbol_table.h"

#include "unit.h"

#define SIZED(at, length, called, ...) \
	((struct table_symbol){ LINK_ADDR(at), length, called, .has_size = true, __VA_ARGS__ })
#define UNSIZED(at, limit, called, ...) \
	((struct table_symbol){ LINK_ADDR(at), limit, called, __VA_ARGS__ })

#define TABLE(table, ...)                                          \
	AUTO(symbol_table_free) struct symbol_table table = { 0 }; \
	fill(&table, (struct table_symbol[]){ __VA_ARGS__, { .name = NULL } })

static void fill(struct symbol_table *table, const struct table_symbol *symbols)
{
	for (; symbols->name; symbols++)
		assert_ok(symbol_table_add(table, *symbols));
	assert_ok(symbol_table_finish(table));
}

static const char *name_at(const struct symbol_table *table, uint64_t address)
{
	const struct table_symbol *symbol = symbol_table_find(table, LINK_ADDR(address));

	return symbol ? symbol->name : "";
}

static void assert_prefers(struct table_symbol winner, struct table_symbol loser)
{
	TABLE(first, winner, loser);
	TABLE(last, loser, winner);

	assert_string_equal(name_at(&first, 0), winner.name);
	assert_string_equal(name_at(&last, 0), winner.name);
}

TEST(each_preference_outweighs_the_next)
{
	assert_prefers(SIZED(0, 8, "weak", .binding = BINDING_WEAK),
		       UNSIZED(0, 8, "global", .binding = BINDING_GLOBAL));
	assert_prefers(SIZED(0, 8, "_a"), SIZED(0, 8, "weak", .binding = BINDING_WEAK));
	assert_prefers(SIZED(0, 8, "_a", .binding = BINDING_GLOBAL), SIZED(0, 8, "local"));
	assert_prefers(SIZED(0, 8, "_a"), SIZED(0, 8, "__longer"));
	assert_prefers(SIZED(0, 8, "SyS_longer"), SIZED(0, 8, "sys_a"));
	assert_prefers(SIZED(0, 8, "sys_read"), SIZED(0, 8, "SyS_read"));

	TABLE(tie, SIZED(0, 8, "one"), SIZED(0, 8, "two"));
	assert_string_equal(name_at(&tie, 0), "one");
}

TEST(names_are_compared_as_they_are_shown)
{
	assert_prefers(SIZED(0, 8, "_Z6longerv"), SIZED(0, 8, "_Z1fiiiiiiiiiiii"));
	assert_prefers(SIZED(0, 8, "_Z6longerv"), SIZED(0, 8, "plain"));
}

TEST(an_unsized_symbol_ends_at_the_next_or_at_its_limit)
{
	TABLE(table, UNSIZED(10, 90, "a"), SIZED(20, 5, "b"), UNSIZED(22, 78, "label"),
	      UNSIZED(40, 10, "last"));

	assert_string_equal(name_at(&table, 9), "");
	assert_string_equal(name_at(&table, 19), "a");
	assert_string_equal(name_at(&table, 24), "label");
	assert_string_equal(name_at(&table, 25), "");
	assert_string_equal(name_at(&table, 49), "last");
	assert_string_equal(name_at(&table, 50), "");
}

TEST(a_longer_alias_names_what_the_preferred_one_leaves)
{
	TABLE(table, SIZED(0, 4, "preferred"), SIZED(0, 8, "_long"),
	      SIZED(UINT64_MAX - 4, 99, "top"));

	assert_string_equal(name_at(&table, 3), "preferred");
	assert_string_equal(name_at(&table, 4), "_long");
	assert_string_equal(name_at(&table, UINT64_MAX - 1), "top");
}

TEST(overlapping_symbols_agree_with_a_plain_search)
{
	for (uint64_t round = 0, seed = 1; round < 200; round++) {
		AUTO(symbol_table_free) struct symbol_table table = { 0 };

		for (int i = 0; i < 20; i++) {
			uint64_t start = next_random(&seed) % 200,
				 size = 1 + next_random(&seed) % 40;

			assert_ok(symbol_table_add(&table, SIZED(start, size, "f")));
		}
		assert_ok(symbol_table_finish(&table));
		for (uint64_t address = 0; address < 250; address++) {
			const struct table_symbol *found =
				symbol_table_find(&table, LINK_ADDR(address));
			uint64_t innermost = UINT64_MAX;

			vec_for_each(symbol, &table.symbols) {
				if (address - symbol->start.value < symbol->size)
					innermost = symbol->start.value;
			}
			assert_int_equal(found ? found->start.value : UINT64_MAX, innermost);
		}
	}
}

TEST(assembler_labels_are_told_from_names)
{
	static const char *const labels[] = { "$x", "$d", "$t.12", "$xrv64i2p1", ".L5", "L0\1" };
	static const char *const names[] = { "$", "$data", "L0", "Load", ".text", "x" };

	for (size_t i = 0; i < ARRAY_SIZE(labels); i++)
		assert_true(is_assembler_label(labels[i]));
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		assert_false(is_assembler_label(names[i]));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_preference_outweighs_the_next),
		cmocka_unit_test(names_are_compared_as_they_are_shown),
		cmocka_unit_test(an_unsized_symbol_ends_at_the_next_or_at_its_limit),
		cmocka_unit_test(a_longer_alias_names_what_the_preferred_one_leaves),
		cmocka_unit_test(overlapping_symbols_agree_with_a_plain_search),
		cmocka_unit_test(assembler_labels_are_told_from_names),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
