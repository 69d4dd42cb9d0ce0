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
		"",
		"main",
		"_Z",
		"_ZN5shape",
		"_Reset",
		"caml_",
		"Load;",
		"La;f(Q",
		"La;f(",
		"LazyCompile:f(x)",
		"_D",
		"_DYNAMIC",
		"_Dmain2",
		"_D3foo",
		"_D3DXInit",
		"_D2Di",
		"_DefaultRuneLocale",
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

/* With parameters, these are what `c++filt -s dlang` prints. */
TEST(d_names_are_demangled)
{
	static const char *const names[][3] = {
		{ "_Dmain", "D main", "" },
		{ "_D6shapes6Sorter3runMxFNaNbKiAyaXv", "shapes.Sorter.run",
		  "(ref int, immutable(char)[]...) const" },
		{ "_D1a1fFiZ5innerMFHiG4lPFZvDxFNaiZbZv", "a.f(int).inner",
		  "(long[4][int], void() function, bool(int) pure delegate const)" },
		{ "_D3std4conv__T2toTAyaZQiFQhZv", "std.conv.to!(immutable(char)[]).to",
		  "(immutable(char)[])" },
		{ "_D1a__T1bVAyaa2_0a41VdeN18P3VHiiA1i1N2Vai65VmN7Vbi1Z1cFZv",
		  "a.b!(\"\\nA\", -0x1.8p3, [1:-2], 'A', -7uL, true).c", "()" },
		{ "_D1a__T1bVS1a1sS2ni3S_D1a1fFZvZ4__S16__ctorMFZv",
		  "a.b!(a.s(null, 3), a.f()).this", "()" },
		{ "_D1a1b6__vtblZ", "vtable for a.b", "" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		AUTO(text_free) struct text whole = { 0 };

		text_printf(&whole, "%s%s", names[i][1], names[i][2]);
		assert_shown(names[i][0], false, names[i][1]);
		assert_shown(names[i][0], true, text_string(&whole));
	}
	assert_shown("_D1a1fFZv.part.0", false, "a.f");
	assert_shown("_D1a1fFZv.part.0", true, "a.f() [clone .part.0]");
}

TEST(a_d_name_that_would_expand_without_bound_stays_mangled)
{
	AUTO(text_free) struct text name = { 0 };

	/* Each parameter is a map from the one before to the one before. */
	text_puts(&name, "_D1a1fFHAiAi");
	for (int i = 0; i < 40; i++)
		text_puts(&name, "HQgQi");
	text_puts(&name, "Zv");
	assert_shown(text_string(&name), false, "a.f");
	assert_shown(text_string(&name), true, text_string(&name));
	assert_shown("_D1aFPQbZv", true, "_D1aFPQbZv");
}

static void repeat(struct text *text, const char *part, size_t count)
{
	while (count--)
		text_puts(text, part);
}

TEST(a_long_cxx_name_is_demangled_unless_it_would_fill_the_stack)
{
	AUTO(text_free) struct text name = { 0 };
	AUTO(text_free) struct text shown = { 0 };

	text_puts(&name, "_Z1fI");
	repeat(&name, "30ThirtyLettersMakeUpThisTagName", 500);
	text_puts(&name, "iEvv");
	text_puts(&shown, "f<");
	repeat(&shown, "ThirtyLettersMakeUpThisTagName, ", 500);
	text_puts(&shown, "int>");
	assert_shown(text_string(&name), false, text_string(&shown));

	/* libiberty would take 64 MB of stack for the pairs of a template and a reference. */
	name.size = 0;
	text_puts(&name, "_Z1fIiEv");
	for (int i = 0; i < 20; i++) {
		text_puts(&name, "Fv");
		repeat(&name, "1aIiERT_", 100);
		text_puts(&name, "E");
	}
	assert_shown(text_string(&name), true, text_string(&name));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_language_is_demangled),
		cmocka_unit_test(other_names_are_left_alone),
		cmocka_unit_test(the_result_is_printable),
		cmocka_unit_test(a_name_that_would_expand_without_bound_stays_mangled),
		cmocka_unit_test(d_names_are_demangled),
		cmocka_unit_test(a_d_name_that_would_expand_without_bound_stays_mangled),
		cmocka_unit_test(a_long_cxx_name_is_demangled_unless_it_would_fill_the_stack),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
