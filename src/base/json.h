/* Writes compact JSON. Strings are escaped so that it is also safe inside an HTML <script>. */
#pragma once

#include "base/text.h"

/* Appends a quoted string, for a format that has a layout of its own. */
void json_put_string(struct text *text, const char *string);

struct json {
	struct text *text;
	bool needs_comma;
};

/* `key` names the value inside an object. It is NULL inside an array and at the top. */
void json_begin_object(struct json *json, const char *key);
void json_end_object(struct json *json);
void json_begin_array(struct json *json, const char *key);
void json_end_array(struct json *json);

/* NULL is written as null, and unprintable bytes as by text_put_safe(). */
void json_string(struct json *json, const char *key, const char *value);
void json_unsigned(struct json *json, const char *key, uint64_t value);
void json_signed(struct json *json, const char *key, int64_t value);
/* Writes a string such as "0x1f", since a JSON number would lose an address's low bits. */
void json_hex(struct json *json, const char *key, uint64_t value);
void json_decimal(struct json *json, const char *key, double value, unsigned decimals);
void json_bool(struct json *json, const char *key, bool value);
void json_null(struct json *json, const char *key);
/* Adds a value that was formatted into its own buffer, perhaps by another thread. */
void json_formatted(struct json *json, const char *key, const struct text *value);
/* Adds numbers to the open array. For long arrays it is faster than json_unsigned(). */
void json_numbers(struct json *json, const uint64_t *values, size_t count);
