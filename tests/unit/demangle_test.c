#include "format/demangle.h"

#include "unit.h"

static void assert_shown(const char *name, bool with_parameters, const char *expected)
{
	AUTO(text_free) struct text text = { 0 };

	text_puts(&text, ">");
	text_put_demangled(&text, name, with_parameters);
	assert_string_equal(text_string(&text) + 1, expected);
}

TEST(each_language_is_demangled)
{
	assert_shown("_ZNK5shape4areaEi", false, "shape::area");
	assert_shown("_ZNK5shape4areaEi", true, "shape::area(int) const");
	assert_shown("_ZN4core3fmt5write17h0123456789abcdefE", false, "core::fmt::write");
	assert_shown("_RNvCs1234_5crate4main", false, "crate::main");
	assert_shown("camlQueue__$3e$3e_41", false, "Queue.>>_41");
	assert_shown("Lapp/Grid;fill([[ILapp/Cell;Z)V", false,
		     "app.Grid.fill(int[][], app.Cell, boolean)");
	assert_shown("Lapp/Grid;<init>()V", false, "app.Grid<init>()");
}

TEST(other_names_are_left_alone)
{
	static const char *const names[] = {
		"",	 "main",  "_Z",	    "_ZN5shape", "_Reset",
		"caml_", "Load;", "La;f(Q", "La;f(",	 "LazyCompile:f(x)"
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		assert_shown(names[i], false, names[i]);
}

TEST(the_result_is_printable)
{
	assert_shown("a\033b", false, "a\\x1bb");
	assert_shown("_Z3a\033bv", false, "a\\x1bb");
	assert_shown("camlA$00$1b", false, "A\\x00\\x1b");
}

TEST(a_name_that_would_expand_without_bound_stays_mangled)
{
	AUTO(text_free) struct text name = { 0 };

	/* Each parameter is a pair of the one before. */
	text_puts(&name, "_Z1f1pIiiE");
	for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++)
		text_printf(&name, "S_IS%c_S%c_E", *digit, *digit);
	assert_shown(text_string(&name), false, "f");
	assert_shown(text_string(&name), true, text_string(&name));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_language_is_demangled),
		cmocka_unit_test(other_names_are_left_alone),
		cmocka_unit_test(the_result_is_printable),
		cmocka_unit_test(a_name_that_would_expand_without_bound_stays_mangled),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
