#include "recording/tracepoint.h"

#include "base/text.h"
#include "unit.h"

#define HEAD                            \
	"name: tick\nID: 77\nformat:\n" \
	"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"
#define PAYLOAD(literal) ((struct bytes){ (const uint8_t *)(literal), sizeof(literal) - 1 })

/* A recording's tracing data with one format, whose id is 77. */
struct one_format {
	struct text data;
	struct tracepoint_formats formats;
	const struct tracepoint_format *format;
};

static void one_format_free(struct one_format *one)
{
	tracepoint_formats_free(&one->formats);
	text_free(&one->data);
}

static void put_number(struct text *data, uint64_t value, size_t size, bool is_big_endian)
{
	for (size_t i = 0; i < size; i++)
		text_put_char(data, (char)(value >> 8 * (is_big_endian ? size - 1 - i : i)));
}

static struct one_format parse_for(const char *text, bool is_big_endian, uint8_t long_size)
{
	const struct event event = { .attr = { .type = PERF_TYPE_TRACEPOINT, .config = 77 } };
	struct one_format one = { 0 };

	text_put(&one.data, "\x17\x08\x44tracing0.6", 14);
	text_put_char(&one.data, (char)is_big_endian);
	text_put_char(&one.data, (char)long_size);
	put_number(&one.data, 4096, 4, is_big_endian);
	for (int headers = 0; headers < 2; headers++) {
		text_put(&one.data, "header", 7);
		put_number(&one.data, 0, 8, is_big_endian);
	}
	put_number(&one.data, 1, 4, is_big_endian);
	put_number(&one.data, strlen(text), 8, is_big_endian);
	text_puts(&one.data, text);

	struct recording_info info = { .tracing_data = { (uint8_t *)one.data.data,
							 one.data.size } };

	assert_ok(tracepoint_formats_parse(&info, &one.formats));
	one.format = tracepoint_format_of(&one.formats, &event);
	return one;
}

static struct one_format parse(const char *text)
{
	return parse_for(text, false, 8);
}

static const struct tracepoint_field *field(const struct one_format *one, const char *name)
{
	const struct tracepoint_field *found = tracepoint_find_field(one->format, slice_of(name));

	assert_non_null(found);
	return found;
}

static int64_t integer(const struct one_format *one, const char *name, struct bytes payload)
{
	uint64_t value;

	assert_int_equal(field(one, name)->kind, TRACEPOINT_INTEGER);
	assert_true(tracepoint_read_integer(field(one, name), payload, &value));
	return (int64_t)value;
}

static bool string_is(const struct one_format *one, const char *name, struct bytes payload,
		      const char *expected)
{
	struct slice value;

	assert_int_equal(field(one, name)->kind, TRACEPOINT_STRING);
	return tracepoint_read_string(field(one, name), payload, &value) &&
	       slice_is(value, expected);
}

TEST(fields_are_listed_and_found_by_name)
{
	AUTO(one_format_free)
	struct one_format one = parse(HEAD "field:const void * site; offset:8; size:8; signed:0;\n"
					   "\nprint fmt: \"%p\", REC->site\n");
	const struct event counter = { .attr = { .type = PERF_TYPE_SOFTWARE, .config = 77 } };
	const struct event other = { .attr = { .type = PERF_TYPE_TRACEPOINT, .config = 78 } };

	assert_int_equal(one.format->field_count, 2);
	assert_string_equal(one.format->fields[0].name, "common_type");
	assert_true(one.format->fields[0].is_common);
	assert_ptr_equal(field(&one, "site"), &one.format->fields[1]);
	assert_true(field(&one, "site")->is_pointer && !field(&one, "site")->is_common);
	assert_true(slice_is(one.format->print_format, " \"%p\", REC->site\n"));
	assert_null(tracepoint_find_field(one.format, slice_of("sit")));
	assert_null(tracepoint_format_of(&one.formats, &counter));
	assert_null(tracepoint_format_of(&one.formats, &other));
}

TEST(integers_keep_their_sign_in_either_byte_order)
{
	static const char text[] = HEAD "field:s8 a; offset:0; size:1; signed:1;\n"
					"field:u8 b; offset:0; size:1; signed:0;\n"
					"field:short c; offset:0; size:2; signed:1;\n"
					"field:pid_t d; offset:1; size:4; signed:1;\n"
					"field:u32 e; offset:1; size:4; signed:0;\n"
					"field:long f; offset:1; size:8; signed:1;\n";
	AUTO(one_format_free) struct one_format little = parse(text);
	AUTO(one_format_free) struct one_format big = parse_for(text, true, 8);
	struct bytes payload = PAYLOAD("\xfe\x01\x00\x00\xff\xff\xff\xff\xff");
	uint64_t value;

	assert_int_equal(integer(&little, "a", payload), -2);
	assert_int_equal(integer(&little, "b", payload), 0xfe);
	assert_int_equal(integer(&little, "c", payload), 0x1fe);
	assert_int_equal(integer(&little, "d", payload), -0xffffff);
	assert_int_equal(integer(&little, "e", payload), 0xff000001);
	assert_int_equal(integer(&little, "f", payload), -0xffffff);
	assert_int_equal(integer(&big, "c", payload), -0x1ff);
	assert_int_equal(integer(&big, "d", payload), 0x10000ff);
	assert_int_equal(integer(&big, "f", payload), 0x10000ffffffffff);
	payload.size--;
	assert_false(tracepoint_read_integer(field(&little, "f"), payload, &value));
}

TEST(strings_are_read_wherever_they_lie)
{
	AUTO(one_format_free)
	struct one_format one = parse(HEAD "field:char full[2]; offset:0; size:2; signed:0;\n"
					   "field:char comm[LENGTH]; offset:0; size:4; signed:0;\n"
					   "field:__data_loc char[] data; offset:4; size:4;\n"
					   "field:__rel_loc char[] relative; offset:8; size:4;\n"
					   "field:char rest[]; offset:16; size:0; signed:0;\n");
	struct bytes payload = PAYLOAD("abc\0\x0c\0\x03\0\x03\0\x02\0de\0fgh");

	assert_true(string_is(&one, "full", payload, "ab"));
	assert_true(string_is(&one, "comm", payload, "abc"));
	assert_true(string_is(&one, "data", payload, "de"));
	assert_true(string_is(&one, "relative", payload, "fg"));
	assert_true(string_is(&one, "rest", payload, "gh"));
}

TEST(a_dynamic_field_cannot_point_outside_the_payload)
{
	AUTO(one_format_free)
	struct one_format one = parse(HEAD "field:__data_loc char[] data; offset:0; size:4;\n"
					   "field:__rel_loc char[] relative; offset:0; size:4;\n");
	struct bytes value;

	assert_true(string_is(&one, "data", PAYLOAD("\4\0\0\0"), ""));
	assert_true(tracepoint_read_bytes(field(&one, "data"), PAYLOAD("\4\0\1\0a"), &value));
	assert_false(tracepoint_read_bytes(field(&one, "relative"), PAYLOAD("\4\0\1\0a"), &value));
	assert_false(tracepoint_read_bytes(field(&one, "data"), PAYLOAD("\4\0\2\0a"), &value));
	assert_false(tracepoint_read_bytes(field(&one, "data"), PAYLOAD("\6\0\0\0a"), &value));
	assert_false(tracepoint_read_bytes(field(&one, "data"), PAYLOAD("\0\0\0"), &value));
	assert_false(tracepoint_read_bytes(field(&one, "data"), (struct bytes){ 0 }, &value));
}

TEST(arrays_know_the_size_of_their_elements)
{
	AUTO(one_format_free)
	struct one_format one =
		parse_for(HEAD "field:__data_loc s16[] shorts; offset:0; size:4; signed:1;\n"
			       "field:__data_loc unsigned long[] longs; offset:0; size:4;\n"
			       "field:pid_t pair[2]; offset:0; size:8;\n"
			       "field:unsigned char address[6]; offset:0; size:6;\n"
			       "field:struct odd odd; offset:0; size:3;\n",
			  true, 4);
	struct bytes payload = PAYLOAD("\0\4\0\4\0\7\xff\xfd");
	uint64_t value;

	assert_true(tracepoint_read_element(field(&one, "shorts"), payload, 1, &value));
	assert_int_equal((int64_t)value, -3);
	assert_false(tracepoint_read_element(field(&one, "shorts"), payload, 2, &value));
	assert_false(tracepoint_read_element(field(&one, "shorts"), payload, SIZE_MAX, &value));
	assert_int_equal(field(&one, "longs")->element_size, 4);
	assert_int_equal(field(&one, "pair")->element_size, 4);
	assert_int_equal(field(&one, "address")->kind, TRACEPOINT_ARRAY);
	assert_int_equal(field(&one, "odd")->kind, TRACEPOINT_ARRAY);
	assert_int_equal(field(&one, "odd")->element_size, 1);
}

TEST(a_damaged_format_is_left_out)
{
	static const char *const texts[] = {
		HEAD "field:count; offset:4; size:4;\n",
		HEAD "field:int *; offset:4; size:4;\n",
		HEAD "field:int count[; offset:4; size:4;\n",
		HEAD "field:int count; offset:65536; size:4;\n",
		HEAD "field:__data_loc char[] name; offset:4; size:2;\n",
		"ID: 77\nformat:\n",
	};

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		AUTO(one_format_free) struct one_format one = parse(texts[i]);

		assert_null(one.format);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(fields_are_listed_and_found_by_name),
		cmocka_unit_test(integers_keep_their_sign_in_either_byte_order),
		cmocka_unit_test(strings_are_read_wherever_they_lie),
		cmocka_unit_test(a_dynamic_field_cannot_point_outside_the_payload),
		cmocka_unit_test(arrays_know_the_size_of_their_elements),
		cmocka_unit_test(a_damaged_format_is_left_out),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
