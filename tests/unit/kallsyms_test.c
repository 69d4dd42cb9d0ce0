#include "format/kernel/kallsyms.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "format/kernel/kallsyms_line.h"
#include "format/kernel/kallsyms_table.h"
#include "format/kernel/module_list.h"
#include "object/kernel/root.h"
#include "unit.h"

static struct error *parse(const char *string, struct kallsyms *kallsyms)
{
	return kallsyms_parse((struct bytes){ (const uint8_t *)string, strlen(string) }, "saved",
			      kallsyms);
}

TEST(groups_are_sorted_by_address)
{
	AUTO(kallsyms_free) struct kallsyms kallsyms = { 0 };

	assert_ok(parse("c1000020 T _etext\n"
			"f8001010 t second\t[one]\n"
			"         w undefined\n"
			"f8002000 t other\t[two]\n"
			"f8000000 d data [one]\n"
			"f8001008 t $x\t[one]\n"
			"f8001008 t first\t[one]\n"
			"c1000000 T _text",
			&kallsyms));

	const struct kallsyms_group *one = kallsyms_module(&kallsyms, "one");

	assert_int_equal(kallsyms.core.entries.count, 2);
	assert_int_equal(kallsyms.landmarks.etext - kallsyms.landmarks.text, 0x20);
	assert_string_equal(one->entries.items[1].name, "first");
	assert_int_equal(kallsyms_group_base(one), 0xf8001000);
	assert_int_equal(one->last_code, 0xf8001010);
	assert_null(kallsyms_module(&kallsyms, "three"));
}

TEST(a_table_holds_the_core_kernel_alone)
{
	AUTO(kallsyms_free) struct kallsyms text = { 0 }, read = { 0 };
	AUTO(text_free) struct text table = { 0 };

	assert_ok(parse("c1000020 T _etext\nf8001000 t one\t[one]\nc1000000 T _text\n"
			"c1000010 d data\n",
			&text));
	kallsyms_table_put(&table, &text);
	for (size_t size = 0; size < table.size - sizeof("T_etext"); size++) {
		assert_fails(kallsyms_table_parse((struct bytes){ (uint8_t *)table.data, size },
						  "kept", &read),
			     "kept: cut short");
		kallsyms_free(&read);
	}
	assert_ok(kallsyms_table_parse((struct bytes){ (uint8_t *)table.data, table.size }, "kept",
				       &read));
	assert_int_equal(kallsyms_count_up_to(&read.core, 0xc100001f), 2);
	assert_string_equal(read.core.entries.items[1].name, "data");
	assert_int_equal(kallsyms_type(&read.core.entries.items[1]), 'd');
	assert_int_equal(read.landmarks.etext, 0xc1000020);
	assert_null(kallsyms_module(&read, "one"));
}

/* The fast path must take exactly the addresses that strtoull() does. */
TEST(any_byte_in_an_address)
{
	uint64_t seed = 1;

	for (int column = 1; column < 15; column++) {
		for (int byte = '!'; byte < 256; byte++) {
			AUTO(kallsyms_free) struct kallsyms kallsyms = { 0 };
			char line[48], *end;

			snprintf(line, sizeof(line), "%016" PRIx64 " T name\n\n\n\n",
				 next_random(&seed) | (uint64_t)1 << 63);
			line[column] = (char)byte;

			uint64_t address = strtoull(line, &end, 16);

			if (*end != ' ') {
				assert_fails(parse(line, &kallsyms), "saved: line 1");
				continue;
			}
			assert_ok(parse(line, &kallsyms));
			assert_int_equal(kallsyms.core.entries.items[0].address, address);
		}
	}
}

TEST(a_usual_line_reads_as_any_other)
{
	static const char usual[] = "ffffffffc0001000 t a_function\t[a_module]\n1 T another\n";
	size_t taken = 0;

	for (size_t column = 0; usual[column]; column++) {
		for (int byte = 0; byte < 256; byte++) {
			char text[sizeof(usual)];
			struct kallsyms_line quick, plain = { 0 };
			struct slice words;

			memcpy(text, usual, sizeof(text));
			text[column] = (char)byte;

			struct line_scanner one = line_scanner_over(text, sizeof(text)),
					    other = one;

			if (!kallsyms_scan_usual_line(&one, &quick))
				continue;
			assert_true(scan_line(&other, &words) &&
				    kallsyms_parse_line(words, &plain));
			assert_true(quick.address == plain.address && quick.type == plain.type);
			assert_true(slices_equal(quick.name, plain.name));
			assert_true(slices_equal(quick.module, plain.module));
			assert_ptr_equal(one.rest.data, other.rest.data);
			taken++;
		}
	}
	assert_true(taken > 1000);
}

static struct error *read_as_file(const struct text *text, struct kallsyms *kallsyms)
{
	int fd = memfd_create("kallsyms", 0);
	char path[32];

	assert_int_equal(write(fd, text->data, text->size), text->size);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);

	struct error *error = kallsyms_read(NULL, path, kallsyms);

	close(fd);
	return error;
}

TEST(a_long_file_is_read_in_pieces)
{
	static const char *const line_ends[] = { "\n", "\r\n", "\r" };

	for (size_t i = 0; i < ARRAY_SIZE(line_ends); i++) {
		AUTO(kallsyms_free) struct kallsyms whole = { 0 };
		AUTO(kallsyms_free) struct kallsyms spoilt = { 0 };
		AUTO(text_free) struct text text = { 0 };

		for (unsigned line = 1; line <= 10000; line++)
			text_printf(&text, "%016x T f%u%s", line, line, line_ends[i]);
		assert_ok(read_as_file(&text, &whole));
		assert_int_equal(whole.core.entries.count, 10000);
		vec_for_each(entry, &whole.core.entries) {
			assert_int_equal(strtoull(entry->name + 1, NULL, 10), entry->address);
			assert_int_equal(kallsyms_count_up_to(&whole.core, entry->address),
					 entry->address);
		}
		text_puts(&text, "ffff");
		assert_fails(read_as_file(&text, &spoilt), "line 10001");
	}
}

TEST(bad_lines_are_named)
{
	static const char *const texts[] = {
		"1 T a\n\nffffffff81000000 T\n",     "1 T a\n\nffffffff81000000 name\n",
		"1 T a\n\n1 T two words\n",	     "1 T a\n\n1 t name [open\n",
		"1 T a\n\n1 t name [module] more\n", "1 T a\n\n1ffffffff81000000 T wide\n",
	};

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		AUTO(kallsyms_free) struct kallsyms kallsyms = { 0 };

		assert_fails(parse(texts[i], &kallsyms), "saved: line 3");
	}
}

TEST(hidden_addresses)
{
	AUTO(kallsyms_free) struct kallsyms kallsyms = { 0 };

	assert_ok(parse("0000000000000000 T _text\n          (null) t a\t[one]\n", &kallsyms));
	assert_true(kallsyms.is_restricted);
}

static struct error *parse_list(const char *text, struct module_list *list)
{
	return module_list_parse((struct bytes){ (const uint8_t *)text, strlen(text) }, "saved",
				 list);
}

TEST(module_lists)
{
	AUTO(module_list_free) struct module_list list = { 0 };
	AUTO(module_list_free) struct module_list bad = { 0 };

	assert_ok(parse_list("vfat 24576 1 - Live 0xffffffffc0587000 (OE)\n"
			     "fat 90112 1 vfat,[permanent], Live 0xFFFFFFFFC0570000\r\n"
			     "fixed 4096 - - Loading c0001000",
			     &list));
	assert_int_equal(module_list_find(&list, "fat")->start.value, 0xffffffffc0570000);
	assert_int_equal(module_list_find(&list, "vfat")->size, 24576);
	assert_null(module_list_find(&list, "ext4"));
	assert_fails(parse_list("\nModule Size Used by\n", &bad), "saved: line 2");
	assert_fails(parse_list("a 1 0 - Live 0x1\rb 1 0 - Live", &bad), "saved: line 2");
}

TEST(lists_of_two_boots_are_refused)
{
	AUTO(kallsyms_free) struct kallsyms repeated = { 0 };
	AUTO(kallsyms_free) struct kallsyms joined = { 0 };
	AUTO(module_list_free) struct module_list modules = { 0 };

	assert_ok(parse("10 T _stext\n20 T f\n10 T _stext\n20 T f\n", &repeated));
	assert_fails(parse("10 T _stext\n20 T f\n18 T _stext\n28 T f\n", &joined),
		     "saved: line 3: _stext has a second address");
	assert_fails(parse_list("a 1 0 - Live 10\nb 1 0 - Live 20\na 1 0 - Live 30\n", &modules),
		     "saved: a has a second address");
}

TEST(releases_with_contiguous_modules)
{
	assert_true(modules_are_contiguous("6.3.13-arch1"));
	assert_true(modules_are_contiguous("5.15.0"));
	assert_false(modules_are_contiguous("6.4.0-rc1"));
	assert_false(modules_are_contiguous("6.12.1"));
	assert_false(modules_are_contiguous("5.14.0-503.el9_5.x86_64"));
	assert_false(modules_are_contiguous("custom"));
	assert_false(modules_are_contiguous(NULL));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(groups_are_sorted_by_address),
		cmocka_unit_test(a_table_holds_the_core_kernel_alone),
		cmocka_unit_test(any_byte_in_an_address),
		cmocka_unit_test(a_usual_line_reads_as_any_other),
		cmocka_unit_test(a_long_file_is_read_in_pieces),
		cmocka_unit_test(bad_lines_are_named),
		cmocka_unit_test(hidden_addresses),
		cmocka_unit_test(module_lists),
		cmocka_unit_test(lists_of_two_boots_are_refused),
		cmocka_unit_test(releases_with_contiguous_modules),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
