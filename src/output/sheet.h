/*
 * Rows of named cells for other programs: lines of CSV, or objects in JSON. One function can thus
 * write a table in both forms.
 *
 * The CSV is that of RFC 4180, with Unix line ends. It ignores the cells' keys, so its heading is a
 * row of strings that the caller writes.
 */
#pragma once

#include "base/json.h"

enum sheet_form {
	SHEET_NONE, /* text for people, which is not written here */
	SHEET_CSV,
	SHEET_JSON,
};

/* Set `form` and `json.text`. Around the rows of JSON, use `json` directly. */
struct sheet {
	enum sheet_form form;
	struct json json;
};

/* Yields the form that the flags --csv and --json ask for. `separator` is the value of -t. */
MUST_CHECK struct error *sheet_form_choose(bool csv, bool json, const char *separator,
					   enum sheet_form *form);

void sheet_begin_row(struct sheet *sheet);
void sheet_end_row(struct sheet *sheet);

/*
 * A NULL string or a NaN is null in JSON, and an empty cell in CSV. There, a string that a
 * spreadsheet would take for a formula gets an apostrophe before it.
 */
void sheet_string(struct sheet *sheet, const char *key, const char *value);
void sheet_unsigned(struct sheet *sheet, const char *key, uint64_t value);
void sheet_signed(struct sheet *sheet, const char *key, int64_t value);
void sheet_decimal(struct sheet *sheet, const char *key, double value, unsigned decimals);
void sheet_bool(struct sheet *sheet, const char *key, bool value);
