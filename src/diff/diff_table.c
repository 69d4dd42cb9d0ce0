#include "diff/diff_table.h"

#include <inttypes.h>
#include <math.h>

#include "output/color.h"

enum {
	DIFF_MAX_PADDING = 60 /* so that one long name does not widen every row */
};

enum diff_column_kind {
	COLUMN_BASELINE,
	COLUMN_RESULT,
	COLUMN_FORMULA,
	COLUMN_PERIOD,
	COLUMN_KEY,
};

struct diff_column {
	enum diff_column_kind kind;
	size_t index; /* of its recording or its key */
	const char *title;
	size_t width;
};

struct diff_row {
	const struct compared_entry *entry;
	double rank;
};

struct diff_printer {
	const struct diff_style *style;
	const struct compared_event *table;
	VEC(struct diff_column) columns;
	VEC(struct diff_row) rows;
	struct text text, cell;
};

static void printer_free(struct diff_printer *printer)
{
	vec_free(&printer->columns);
	vec_free(&printer->rows);
	text_free(&printer->text);
	text_free(&printer->cell);
}

static double percent_in(const struct diff_printer *printer, const struct compared_entry *entry,
			 size_t recording)
{
	return percent_of(entry->weights[recording].period,
			  printer->table->totals[recording].period);
}

/* NAN if there is none. */
static double result_in(const struct diff_printer *printer, const struct compared_entry *entry,
			size_t recording)
{
	const int64_t *weights = printer->style->weights;
	double before = (double)entry->weights[0].period;
	double after = (double)entry->weights[recording].period;

	if (!printer->table->totals[recording].samples ||
	    (!entry->weights[0].samples && !entry->weights[recording].samples))
		return NAN;
	switch (printer->style->method) {
	case DIFF_RATIO:
		return before > 0 ? after / before : NAN;
	case DIFF_WEIGHTED:
		return after * (double)weights[1] - before * (double)weights[0];
	case DIFF_DELTA_ABS:
	case DIFF_DELTA:
		break;
	}
	return percent_in(printer, entry, recording) - percent_in(printer, entry, 0);
}

static bool is_delta(const struct diff_style *style)
{
	return style->method == DIFF_DELTA || style->method == DIFF_DELTA_ABS;
}

static void put_formula(struct diff_printer *printer, const struct compared_entry *entry,
			size_t recording)
{
	uint64_t before = entry->weights[0].period, after = entry->weights[recording].period;
	const struct weight *totals = printer->table->totals;
	const struct diff_style *style = printer->style;

	if (is_delta(style))
		text_printf(&printer->cell,
			    "(%" PRIu64 " * 100 / %" PRIu64 ") - (%" PRIu64 " * 100 / %" PRIu64 ")",
			    after, totals[recording].period, before, totals[0].period);
	else if (style->method == DIFF_RATIO)
		text_printf(&printer->cell, "%" PRIu64 " / %" PRIu64, after, before);
	else
		text_printf(&printer->cell,
			    "(%" PRIu64 " * %" PRId64 ") - (%" PRIu64 " * %" PRId64 ")", after,
			    style->weights[1], before, style->weights[0]);
}

static const char *cell_of(struct diff_printer *printer, const struct diff_column *column,
			   const struct compared_entry *entry)
{
	const struct diff_style *style = printer->style;
	struct text *cell = &printer->cell;
	const char *key = entry->keys;
	double result;

	cell->size = 0;
	switch (column->kind) {
	case COLUMN_BASELINE:
		if (entry->weights[0].samples)
			text_printf(cell, "%.2f%s", percent_in(printer, entry, 0),
				    style->separator ? "" : "%");
		break;
	case COLUMN_RESULT:
		result = result_in(printer, entry, column->index);
		if (isnan(result))
			text_puts(cell, is_delta(style) ? "" : "N/A");
		else if (is_delta(style))
			text_printf(cell, "%+.2f%%", result);
		else
			text_printf(cell, "%.*f", style->method == DIFF_RATIO ? 6 : 0, result);
		break;
	case COLUMN_FORMULA:
		if (!isnan(result_in(printer, entry, column->index)))
			put_formula(printer, entry, column->index);
		break;
	case COLUMN_PERIOD:
		if (entry->weights[column->index].samples)
			text_put_unsigned(cell, entry->weights[column->index].period, 0);
		break;
	case COLUMN_KEY:
		for (size_t i = 0; i < column->index; i++)
			key += strlen(key) + 1;
		return key;
	}
	return text_string(cell);
}

/* Half a point more is red, and half a point less is green. */
static const char *color_of(const struct diff_printer *printer, const struct diff_column *column,
			    const struct compared_entry *entry)
{
	if (!printer->style->color || column->kind != COLUMN_RESULT || !is_delta(printer->style))
		return NULL;

	double change = result_in(printer, entry, column->index);

	return change >= 0.5 ? RED : change <= -0.5 ? GREEN : NULL;
}

static void put_separated(struct text *text, const char *cell, const char *separator)
{
	for (const char *found; (found = strstr(cell, separator));
	     cell = found + strlen(separator)) {
		text_put(text, cell, (size_t)(found - cell));
		text_put_char(text, '.');
	}
	text_puts(text, cell);
}

static void put_cell(struct diff_printer *printer, const struct diff_column *column,
		     const char *cell, const char *color)
{
	const char *separator = printer->style->separator;
	bool is_last = column == vec_last(&printer->columns);
	int width = (int)column->width;
	struct text *text = &printer->text;

	text_puts(text, color ?: "");
	if (separator && column->kind == COLUMN_KEY)
		put_separated(text, cell, separator);
	else if (separator || (is_last && column->kind == COLUMN_KEY))
		text_puts(text, cell);
	else
		text_put_padded(text, cell, column->kind == COLUMN_KEY ? -width : width);
	text_puts(text, color ? PLAIN : "");
	text_puts(text, is_last ? "\n" : separator ?: "  ");
}

static void put_header(struct diff_printer *printer)
{
	struct text *text = &printer->text;

	text_printf(text, "# Event '%s'\n#\n# ", printer->table->event->name);
	vec_for_each(column, &printer->columns)
		put_cell(printer, column, column->title, NULL);
	if (printer->style->separator)
		return;
	text_puts(text, "# ");
	vec_for_each(column, &printer->columns) {
		text_repeat(text, '.', column->width);
		text_puts(text, column == vec_last(&printer->columns) ? "\n#\n" : "  ");
	}
}

static int compare_rows(const void *left, const void *right)
{
	const struct diff_row *a = left, *b = right;

	return COMPARE(b->rank, a->rank)
		       ?: memcmp(a->entry->keys, b->entry->keys,
				 MIN(a->entry->keys_size, b->entry->keys_size));
}

static struct error *sort_rows(struct diff_printer *printer)
{
	const struct diff_style *style = printer->style;

	printer->rows.count = 0;
	vec_for_each(entry, &printer->table->entries) {
		double rank = style->order ? result_in(printer, *entry, style->order)
					   : percent_in(printer, *entry, 0);

		if (style->method == DIFF_DELTA_ABS)
			rank = fabs(rank);
		if (!style->baseline_only || (*entry)->weights[0].samples)
			TRY(vec_push(&printer->rows,
				     (struct diff_row){ *entry, isnan(rank) ? -INFINITY : rank }));
	}
	vec_sort(&printer->rows, compare_rows);
	return NULL;
}

static struct error *print_table(struct diff_printer *printer, struct sink *sink)
{
	TRY(sort_rows(printer));
	vec_for_each(column, &printer->columns) {
		column->width = strlen(column->title);
		vec_for_each(row, &printer->rows) {
			size_t length = strlen(cell_of(printer, column, row->entry));

			column->width = MAX(column->width, MIN(length, DIFF_MAX_PADDING));
		}
	}
	if (!printer->style->no_headers)
		put_header(printer);
	vec_for_each(row, &printer->rows) {
		text_puts(&printer->text, printer->style->separator ? "" : "  ");
		vec_for_each(column, &printer->columns)
			put_cell(printer, column, cell_of(printer, column, row->entry),
				 color_of(printer, column, row->entry));
		TRY(text_flush_if_full(&printer->text, sink));
	}
	return text_error(&printer->cell);
}

static struct error *add_column(struct diff_printer *printer, enum diff_column_kind kind,
				size_t index, const char *title)
{
	return vec_push(&printer->columns, (struct diff_column){ kind, index, title });
}

static struct error *choose_columns(struct diff_printer *printer,
				    const struct histogram_comparison *comparison)
{
	static const char *const titles[] = {
		[DIFF_DELTA_ABS] = "Delta Abs",
		[DIFF_DELTA] = "Delta",
		[DIFF_RATIO] = "Ratio",
		[DIFF_WEIGHTED] = "Weighted diff",
	};
	const struct diff_style *style = printer->style;

	TRY(add_column(printer, COLUMN_BASELINE, 0, "Baseline"));
	if (style->periods)
		TRY(add_column(printer, COLUMN_PERIOD, 0, "Base period"));
	for (size_t i = 1; i < comparison->recording_count; i++) {
		TRY(add_column(printer, COLUMN_RESULT, i, titles[style->method]));
		if (style->formulas)
			TRY(add_column(printer, COLUMN_FORMULA, i, "Formula"));
		if (style->periods)
			TRY(add_column(printer, COLUMN_PERIOD, i, "Period"));
	}
	for (size_t i = 0; i < comparison->keys.count; i++)
		TRY(add_column(printer, COLUMN_KEY, i, comparison->keys.items[i]->title));
	return NULL;
}

static bool has_both_sides(const struct compared_event *table)
{
	return table->totals[0].samples && table->totals[0].samples < table->event->total.samples;
}

struct error *diff_table_print(const struct histogram_comparison *comparison,
			       const struct diff_style *style, const struct notifier *notifier,
			       struct sink *sink)
{
	AUTO(printer_free) struct diff_printer printer = { .style = style };
	const struct merged_event *chosen = NULL;

	if (comparison->events.wanted)
		TRY(event_set_choose(&comparison->events, comparison->events.wanted, &chosen));
	TRY(choose_columns(&printer, comparison));
	vec_for_each(table, &comparison->tables) {
		if (!*table || (chosen && (*table)->event != chosen))
			continue;
		if (!has_both_sides(*table)) {
			notify(notifier, NOTICE_WARNING, "cannot compare %s: %s samples of it",
			       (*table)->event->name,
			       (*table)->totals[0].samples ? "only the baseline has"
							   : "the baseline has no");
			continue;
		}
		text_puts(&printer.text, printer.table ? "\n" : "");
		printer.table = *table;
		TRY(print_table(&printer, sink));
	}
	if (!printer.table)
		return error_new(ERROR_NOT_FOUND, "no event has samples on both sides");
	return text_flush(&printer.text, sink);
}
