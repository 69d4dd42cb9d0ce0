#include "output/table/report_sheet.h"

#include "output/table/key_cells.h"

struct sheet_printer {
	const struct histogram *histogram;
	const struct report_options *options;
	const char *names[KEY_LIST_CAPACITY]; /* of the columns */
	struct sheet sheet;
	struct text text;
	struct arena arena;
};

static void printer_free(struct sheet_printer *printer)
{
	text_free(&printer->text);
	arena_free(&printer->arena);
}

/* What the text table shows as marks around a symbol gets cells of its own. */
static bool has_marks(const struct sort_key *key)
{
	return key->shows == KEY_SHOWS_SYMBOL && key_is_of_frame(key);
}

static void put_titles(struct sheet_printer *printer)
{
	const struct key_list *keys = &printer->options->columns.keys;
	struct sheet *sheet = &printer->sheet;

	sheet_begin_row(sheet);
	sheet_string(sheet, NULL, "event");
	for (size_t i = 0; i < keys->count; i++) {
		sheet_string(sheet, NULL, printer->names[i]);
		if (has_marks(keys->items[i])) {
			sheet_string(sheet, NULL, "mode");
			sheet_string(sheet, NULL, "inlined");
		}
	}
	sheet_end_row(sheet);
}

static void put_metric(struct sheet *sheet, const char *name, const struct event_table *table,
		       const struct histogram_entry *entry, size_t member, struct key_slot slot)
{
	if (slot.key->format == METRIC_COUNT || slot.key->format == METRIC_PERIOD)
		sheet_unsigned(sheet, name, entry_metric(table, entry, member, slot));
	else
		sheet_decimal(sheet, name, entry_ratio(table, entry, member, slot),
			      PERCENT_DECIMALS);
}

static void put_value(struct sheet *sheet, const char *name, const struct sort_key *key,
		      const struct key_value *value)
{
	sheet_string(sheet, name, key_cell_text(key, value->text));
	if (has_marks(key)) {
		sheet_string(sheet, "mode", mode_name(value->function->mode));
		sheet_bool(sheet, "inlined", value->function->is_inlined);
	}
}

static void put_row(struct sheet_printer *printer, const struct event_table *table, size_t member,
		    const struct histogram_entry *entry)
{
	const struct key_list *keys = &printer->options->columns.keys;
	struct sheet *sheet = &printer->sheet;

	sheet_begin_row(sheet);
	if (sheet->form == SHEET_CSV)
		sheet_string(sheet, NULL, table->events.items[member].event->name);
	for (size_t i = 0; i < keys->count; i++) {
		const struct sort_key *key = keys->items[i];
		struct key_slot slot = histogram_slot(printer->histogram, key);

		if (!event_table_has_key(table, key) ||
		    (key->includes_callees && !printer->histogram->options.children))
			sheet_string(sheet, printer->names[i], NULL);
		else if (key_is_metric(key))
			put_metric(sheet, printer->names[i], table, entry, member, slot);
		else
			put_value(sheet, printer->names[i], key, entry_value(entry, slot));
	}
	sheet_end_row(sheet);
}

static void put_weight(struct json *json, const char *samples, const char *period,
		       struct weight weight)
{
	json_unsigned(json, samples, weight.samples);
	json_unsigned(json, period, weight.period);
}

static struct error *print_event(struct sheet_printer *printer, const struct event_table *table,
				 size_t member, struct sink *sink)
{
	const struct table_event *counted = &table->events.items[member];
	bool is_json = printer->sheet.form == SHEET_JSON;
	struct json *json = &printer->sheet.json;

	if (is_json) {
		json_begin_object(json, NULL);
		json_string(json, "event", counted->event->name);
		put_weight(json, "samples", "period", counted->total);
		put_weight(json, "matched_samples", "matched_period", counted->passed);
		json_begin_array(json, "rows");
	}
	vec_for_each(entry, &table->entries) {
		const struct entry_counts *counts = &(*entry)->counts[member];

		if ((counts->self.samples || counts->total_period) &&
		    report_shows(printer->options, table, *entry))
			put_row(printer, table, member, *entry);
		TRY(text_flush_if_full(&printer->text, sink));
	}
	if (is_json) {
		json_end_array(json);
		json_end_object(json);
	}
	return NULL;
}

struct error *report_print_sheet(const struct histogram *histogram,
				 const struct report_options *options, struct sink *sink)
{
	AUTO(printer_free)
	struct sheet_printer printer = { histogram, options,
					 .sheet = { options->form, { &printer.text } } };
	struct json *json = &printer.sheet.json;

	TRY(key_cells_name(&options->columns.keys, "event mode inlined", &printer.arena,
			   printer.names));
	if (options->form == SHEET_JSON) {
		json_begin_object(json, NULL);
		json_unsigned(json, "lost_samples", histogram->profile->lost_samples);
		json_begin_array(json, "events");
	} else {
		put_titles(&printer);
	}
	vec_for_each(table, &histogram->tables)
		for (size_t i = 0; i < table->events.count; i++)
			if (table->events.items[i].total.samples ||
			    options->columns.keeps_empty_events)
				TRY(print_event(&printer, table, i, sink));
	if (options->form == SHEET_JSON) {
		json_end_array(json);
		json_end_object(json);
		text_put_char(&printer.text, '\n');
	}
	return text_flush(&printer.text, sink);
}
