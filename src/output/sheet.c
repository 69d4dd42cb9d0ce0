/* CSV spells numbers and separates cells as a JSON array does, so only its strings are its own. */
#include "output/sheet.h"

#include <math.h>

#include "base/scan.h"

struct error *sheet_form_choose(bool csv, bool json, const char *separator, enum sheet_form *form)
{
	*form = csv ? SHEET_CSV : json ? SHEET_JSON : SHEET_NONE;
	if (csv + json + !!separator > 1)
		return error_new(ERROR_USAGE, "--csv, --json and -t exclude each other");
	return NULL;
}

static const char *key_in(const struct sheet *sheet, const char *key)
{
	return sheet->form == SHEET_JSON ? key : NULL;
}

void sheet_begin_row(struct sheet *sheet)
{
	if (sheet->form == SHEET_JSON)
		json_begin_object(&sheet->json, NULL);
	sheet->json.needs_comma = false;
}

void sheet_end_row(struct sheet *sheet)
{
	if (sheet->form == SHEET_JSON)
		json_end_object(&sheet->json);
	else
		text_put_char(sheet->json.text, '\n');
}

static bool begins_formula(const char *text)
{
	bool is_number = text[0] == '-' && text[1] && !text[1 + strspn(text + 1, DECIMALS)];

	return !is_number && is_one_of(text[strspn(text, " \"")], "=+-@");
}

/* In many countries a spreadsheet splits CSV at semicolons, so a cell may begin after one too. */
static void put_csv_string(struct text *out, const char *safe)
{
	bool is_quoted = strpbrk(safe, ",;\"") || *safe == ' ' || ends_with(safe, " ");

	text_puts(out, is_quoted ? "\"" : "");
	for (const char *each = safe; *each; each++) {
		if ((each == safe || each[-1] == ';') && begins_formula(each))
			text_put_char(out, '\'');
		text_repeat(out, *each, *each == '"' ? 2 : 1);
	}
	text_puts(out, is_quoted ? "\"" : "");
}

void sheet_string(struct sheet *sheet, const char *key, const char *value)
{
	AUTO(text_free) struct text safe = { 0 };
	struct text *out = sheet->json.text;

	if (sheet->form == SHEET_JSON) {
		json_string(&sheet->json, key, value);
		return;
	}
	text_puts(out, sheet->json.needs_comma ? "," : "");
	sheet->json.needs_comma = true;
	text_put_safe(&safe, value ?: "");
	put_csv_string(out, text_string(&safe));
	out->failed |= safe.failed;
}

void sheet_unsigned(struct sheet *sheet, const char *key, uint64_t value)
{
	json_unsigned(&sheet->json, key_in(sheet, key), value);
}

void sheet_signed(struct sheet *sheet, const char *key, int64_t value)
{
	json_signed(&sheet->json, key_in(sheet, key), value);
}

void sheet_decimal(struct sheet *sheet, const char *key, double value, unsigned decimals)
{
	if (isfinite(value))
		json_decimal(&sheet->json, key_in(sheet, key), value, decimals);
	else
		sheet_string(sheet, key, NULL);
}

void sheet_bool(struct sheet *sheet, const char *key, bool value)
{
	json_bool(&sheet->json, key_in(sheet, key), value);
}
