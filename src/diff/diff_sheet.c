#include "diff/diff_sheet.h"

#include "base/scan.h"
#include "output/table/key_cells.h"

/* The columns after the keys, in the order in which put_row() writes them. */
#define NUMBER_COLUMNS                                                                    \
	"is_total comparison unit noise before_runs after_runs before_share after_share " \
	"before_period after_period change change_low change_high verdict fails"

struct diff_writer {
	const struct histogram_comparison *comparison;
	const struct regression_gate *gate;
	struct sheet sheet;
	struct sink *sink;
	const char *key_names[KEY_LIST_CAPACITY];

	/* What is being written. */
	const struct compared_event *table;
	size_t side;
};

static void put_csv_heading(struct diff_writer *writer)
{
	const struct key_list *keys = &writer->comparison->keys;
	struct sheet *sheet = &writer->sheet;

	sheet_begin_row(sheet);
	sheet_string(sheet, NULL, "event");
	for (size_t i = 0; i < keys->count; i++) {
		sheet_string(sheet, NULL, writer->key_names[i]);
		if (keys->items[i]->shows == KEY_SHOWS_SYMBOL)
			sheet_string(sheet, NULL, "mode");
	}
	for (struct slice rest = slice_of(NUMBER_COLUMNS), name; scan_word(&rest, &name);)
		text_printf(sheet->json.text, ",%.*s", SLICE_ARGS(name));
	sheet_end_row(sheet);
}

/* The keys of a total are null. */
static void put_keys(struct diff_writer *writer, const struct compared_entry *entry)
{
	const struct histogram_comparison *comparison = writer->comparison;
	const char *text = entry->keys;

	for (size_t i = 0; i < comparison->keys.count; i++) {
		const struct sort_key *key = comparison->keys.items[i];
		size_t skipped = comparison->shows_mode[i] ? strlen("[k] ") : 0;

		sheet_string(&writer->sheet, writer->key_names[i],
			     text ? key_cell_text(key, text + skipped) : NULL);
		if (key->shows == KEY_SHOWS_SYMBOL)
			sheet_string(&writer->sheet, "mode", mode_name(entry->mode));
		text = text ? next_key_text(text) : NULL;
	}
}

static void put_context(struct diff_writer *writer)
{
	const struct compared_event *table = writer->table;
	struct sheet *sheet = &writer->sheet;

	sheet_unsigned(sheet, "comparison", writer->side);
	sheet_string(sheet, "unit", event_is_clock(&table->event->first) ? "ns" : "count");
	sheet_string(sheet, "noise", noise_source_name(side_noise_source(table, writer->side)));
	sheet_unsigned(sheet, "before_runs", table->sides[0].runs.count);
	sheet_unsigned(sheet, "after_runs", table->sides[writer->side].runs.count);
}

static void put_numbers(struct diff_writer *writer, const struct compared_entry *entry)
{
	const struct compared_event *table = writer->table;
	struct sheet *sheet = &writer->sheet;
	size_t side = writer->side;
	struct cost_change change = entry->sides[side].change;

	sheet_decimal(sheet, "before_share", compared_percent(table, entry, 0), PERCENT_DECIMALS);
	sheet_decimal(sheet, "after_share", compared_percent(table, entry, side), PERCENT_DECIMALS);
	sheet_unsigned(sheet, "before_period", compared_period(table, entry, 0));
	sheet_unsigned(sheet, "after_period", compared_period(table, entry, side));
	sheet_decimal(sheet, "change", change_percent(change.ratio), PERCENT_DECIMALS);
	sheet_decimal(sheet, "change_low", change_percent(change.low), PERCENT_DECIMALS);
	sheet_decimal(sheet, "change_high", change_percent(change.high), PERCENT_DECIMALS);
	sheet_string(sheet, "verdict", change_verdict_name(change_verdict_of(change)));
	sheet_bool(sheet, "fails", gate_stops(writer->gate, table, entry, side));
}

/* A line of CSV also holds what JSON says once for all the rows. */
static struct error *put_row(struct diff_writer *writer, const struct compared_entry *entry)
{
	struct sheet *sheet = &writer->sheet;

	sheet_begin_row(sheet);
	if (sheet->form == SHEET_CSV)
		sheet_string(sheet, "event", writer->table->event->name);
	put_keys(writer, entry);
	if (sheet->form == SHEET_CSV) {
		sheet_bool(sheet, "is_total", entry == writer->table->total);
		put_context(writer);
	}
	put_numbers(writer, entry);
	sheet_end_row(sheet);
	return text_flush_if_full(sheet->json.text, writer->sink);
}

static struct error *put_rows(struct diff_writer *writer, const struct diff_rows *rows)
{
	vec_for_each(row, &rows->list)
		if (entry_is_compared(writer->table, row->entry, writer->side))
			TRY(put_row(writer, row->entry));
	return NULL;
}

static void put_paths(struct json *json, const char *key, const struct compared_side *side)
{
	json_begin_array(json, key);
	for (size_t i = 0; i < side->count; i++)
		json_string(json, NULL, side->paths[i]);
	json_end_array(json);
}

static struct error *put_side(struct diff_writer *writer, const struct diff_rows *rows)
{
	struct json *json = &writer->sheet.json;

	if (writer->sheet.form == SHEET_CSV)
		return put_row(writer, writer->table->total) ?: put_rows(writer, rows);
	json_begin_object(json, NULL);
	json_string(json, "event", writer->table->event->name);
	put_context(writer);
	put_paths(json, "before_files", &writer->comparison->sides[0]);
	put_paths(json, "after_files", &writer->comparison->sides[writer->side]);
	json_begin_object(json, "total");
	put_numbers(writer, writer->table->total);
	json_end_object(json);
	json_begin_array(json, "rows");
	TRY(put_rows(writer, rows));
	json_end_array(json);
	json_end_object(json);
	return NULL;
}

static struct error *put_table(struct diff_writer *writer, struct diff_style style)
{
	AUTO(vec_free) struct diff_rows rows = { 0 };

	for (style.order = 1; style.order < writer->comparison->side_count; style.order++) {
		if (!side_is_compared(writer->table, style.order))
			continue;
		writer->side = style.order;
		TRY(diff_rows_sort(&rows, writer->table, &style));
		TRY(put_side(writer, &rows));
	}
	return NULL;
}

struct error *diff_sheet_write(const struct judgement *judgement, const struct diff_style *style,
			       const struct regression_gate *gate, enum sheet_form form,
			       struct sink *sink)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(text_free) struct text text = { 0 };
	struct diff_writer writer = { judgement->comparison, gate, { form, { &text } }, sink };
	struct json *json = &writer.sheet.json;

	TRY(key_cells_name(&writer.comparison->keys, "event mode " NUMBER_COLUMNS, &arena,
			   writer.key_names));
	if (form == SHEET_CSV) {
		put_csv_heading(&writer);
	} else {
		json_begin_object(json, NULL);
		json_begin_array(json, "events");
	}
	vec_for_each(table, &judgement->tables) {
		writer.table = *table;
		TRY(put_table(&writer, *style));
	}
	if (form == SHEET_JSON) {
		json_end_array(json);
		json_end_object(json);
		text_put_char(&text, '\n');
	}
	return text_flush(&text, sink);
}
