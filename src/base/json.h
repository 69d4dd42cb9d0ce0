/* Writes compact JSON. Any string is safe in it, also inside an HTML <script>. */
#pragma once

#include "base/text.h"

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
/* A string such as "0x1f": JSON numbers lose the low bits of an address. */
void json_hex(struct json *json, const char *key, uint64_t value);
void json_decimal(struct json *json, const char *key, double value, unsigned decimals);
void json_bool(struct json *json, const char *key, bool value);
void json_null(struct json *json, const char *key);
/*
 * For an element of an array that was written apart, as on another thread. To spare a copy, it is
 * flushed to the sink after all that came before it.
 */
MUST_CHECK struct error *json_write_apart(struct json *json, struct text *element,
					  struct sink *sink);
/* Elements of an array, for one that has hundreds of thousands. */
void json_numbers(struct json *json, const uint64_t *values, size_t count);
