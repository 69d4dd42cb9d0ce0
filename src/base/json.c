#include "base/json.h"

#include <math.h>

#include "base/digits.h"

static void put_escaped(struct text *text, const char *safe)
{
	for (;;) {
		size_t run = strcspn(safe, "\"\\<");

		text_put(text, safe, run);
		safe += run;
		if (!*safe)
			return;
		text_puts(text, *safe == '<' ? "\\u003c" : *safe == '"' ? "\\\"" : "\\\\");
		safe++;
	}
}

void json_put_string(struct text *text, const char *string)
{
	AUTO(text_free) struct text safe = { 0 };

	if (!string_is_safe(string)) {
		text_put_safe(&safe, string);
		string = text_string(&safe);
		text->failed |= safe.failed;
	}
	text_put_char(text, '"');
	put_escaped(text, string);
	text_put_char(text, '"');
}

static struct text *begin_value(struct json *json, const char *key)
{
	if (json->needs_comma)
		text_put_char(json->text, ',');
	if (key) {
		json_put_string(json->text, key);
		text_put_char(json->text, ':');
	}
	json->needs_comma = true;
	return json->text;
}

void json_begin_object(struct json *json, const char *key)
{
	text_put_char(begin_value(json, key), '{');
	json->needs_comma = false;
}

void json_end_object(struct json *json)
{
	text_put_char(json->text, '}');
	json->needs_comma = true;
}

void json_begin_array(struct json *json, const char *key)
{
	text_put_char(begin_value(json, key), '[');
	json->needs_comma = false;
}

void json_end_array(struct json *json)
{
	text_put_char(json->text, ']');
	json->needs_comma = true;
}

void json_string(struct json *json, const char *key, const char *value)
{
	if (value)
		json_put_string(begin_value(json, key), value);
	else
		json_null(json, key);
}

void json_unsigned(struct json *json, const char *key, uint64_t value)
{
	text_put_unsigned(begin_value(json, key), value, 0);
}

void json_signed(struct json *json, const char *key, int64_t value)
{
	text_put_signed(begin_value(json, key), value, 0);
}

void json_hex(struct json *json, const char *key, uint64_t value)
{
	struct text *text = begin_value(json, key);

	text_puts(text, "\"0x");
	text_put_hex(text, value, 0);
	text_put_char(text, '"');
}

/* The digits are formatted here because printf's decimal point follows the locale. */
void json_decimal(struct json *json, const char *key, double value, unsigned decimals)
{
	uint64_t scale = 1;

	for (unsigned i = 0; i < decimals; i++)
		scale *= 10;

	double rounded = fabs(value) * (double)scale + 0.5;

	if (!(rounded < 0x1p64)) {
		json_null(json, key);
		return;
	}

	struct text *text = begin_value(json, key);
	uint64_t scaled = (uint64_t)rounded;

	if (value < 0 && scaled)
		text_put_char(text, '-');
	text_put_unsigned(text, scaled / scale, 0);
	if (decimals) {
		text_put_char(text, '.');
		text_put_unsigned_digits(text, scaled % scale, decimals);
	}
}

void json_bool(struct json *json, const char *key, bool value)
{
	text_puts(begin_value(json, key), value ? "true" : "false");
}

void json_null(struct json *json, const char *key)
{
	text_puts(begin_value(json, key), "null");
}

void json_formatted(struct json *json, const char *key, const struct text *value)
{
	text_put(begin_value(json, key), value->data, value->size);
	json->text->failed |= value->failed;
}

void json_numbers(struct json *json, const uint64_t *values, size_t count)
{
	struct text *text = json->text;

	if (!text_reserve(text, count * sizeof(",18446744073709551615")))
		return;

	char *to = text->data + text->size;

	for (size_t i = 0; i < count; i++) {
		size_t digits = count_decimal_digits(values[i]);

		*to = ',';
		to += i || json->needs_comma;
		spell_decimal(to, values[i], digits);
		to += digits;
	}
	text->size = (size_t)(to - text->data);
	json->needs_comma |= count > 0;
}
