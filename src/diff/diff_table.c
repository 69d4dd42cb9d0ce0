#include "diff/diff_table.h"

#include <inttypes.h>
#include <math.h>

#include "output/color.h"
#include "output/latency/lengths.h"

enum {
	DIFF_MAX_PADDING = 60 /* so that one long name does not widen every row */
};

enum diff_column_kind {
	COLUMN_BASELINE,
	COLUMN_RESULT,
	COLUMN_FORMULA,
	COLUMN_PERIOD,
	COLUMN_COST,
	COLUMN_CHANGE,
	COLUMN_INTERVAL,
	COLUMN_VERDICT,
	COLUMN_KEY,
};

struct diff_column {
	enum diff_column_kind kind;
	size_t index; /* of its side or its key */
	const char *title;
	size_t width;
};

struct diff_printer {
	const struct histogram_comparison *comparison;
	const struct diff_style *style;
	const struct compared_event *table;
	VEC(struct diff_column) columns;
	struct diff_rows rows;
	struct text text, cell;
};

static void printer_free(struct diff_printer *printer)
{
	vec_free(&printer->columns);
	vec_free(&printer->rows.list);
	text_free(&printer->text);
	text_free(&printer->cell);
}

static bool is_delta(const struct diff_style *style)
{
	return style->method == DIFF_DELTA || style->method == DIFF_DELTA_ABS;
}

static void put_formula(struct diff_printer *printer, const struct compared_entry *entry,
			size_t side)
{
	const struct compared_event *table = printer->table;
	uint64_t before = compared_period(table, entry, 0),
		 after = compared_period(table, entry, side);
	const struct diff_style *style = printer->style;

	if (is_delta(style))
		text_printf(&printer->cell,
			    "(%" PRIu64 " * 100 / %" PRIu64 ") - (%" PRIu64 " * 100 / %" PRIu64 ")",
			    after, period_per_run(table, side, table->sides[side].whole.period),
			    before, period_per_run(table, 0, table->sides[0].whole.period));
	else if (style->method == DIFF_RATIO)
		text_printf(&printer->cell, "%" PRIu64 " / %" PRIu64, after, before);
	else
		text_printf(&printer->cell,
			    "(%" PRIu64 " * %" PRId64 ") - (%" PRIu64 " * %" PRId64 ")", after,
			    style->weights[1], before, style->weights[0]);
}

static void put_result(struct text *out, const struct diff_style *style, double result)
{
	if (isnan(result))
		text_puts(out, is_delta(style) ? "" : "N/A");
	else if (is_delta(style))
		text_printf(out, "%+.2f%%", result);
	else
		text_printf(out, "%.*f", style->method == DIFF_RATIO ? 6 : 0, result);
}

static void put_cost(struct text *out, const struct compared_event *table,
		     const struct compared_entry *entry, size_t side)
{
	if (event_is_clock(&table->event->first))
		put_length(out, compared_period(table, entry, side), 0);
	else
		text_put_unsigned(out, compared_period(table, entry, side), 0);
}

static bool is_blank(const struct diff_printer *printer, const struct diff_column *column,
		     const struct compared_entry *entry)
{
	switch (column->kind) {
	case COLUMN_BASELINE:
	case COLUMN_PERIOD:
	case COLUMN_COST:
		return !entry_is_on_side(entry, column->index);
	case COLUMN_FORMULA:
		return isnan(diff_result(printer->style, printer->table, entry, column->index));
	case COLUMN_CHANGE:
	case COLUMN_INTERVAL:
	case COLUMN_VERDICT:
		return !entry_is_compared(printer->table, entry, column->index);
	case COLUMN_RESULT:
	case COLUMN_KEY:
		break;
	}
	return false;
}

static const char *cell_of(struct diff_printer *printer, const struct diff_column *column,
			   const struct compared_entry *entry)
{
	const struct compared_event *table = printer->table;
	const struct diff_style *style = printer->style;
	struct text *cell = &printer->cell;
	const char *key = entry->keys;
	size_t side = column->index;

	if (is_blank(printer, column, entry))
		return "";
	cell->size = 0;
	switch (column->kind) {
	case COLUMN_BASELINE:
		text_printf(cell, "%.2f%s", compared_percent(table, entry, 0),
			    style->separator ? "" : "%");
		break;
	case COLUMN_RESULT:
		put_result(cell, style, diff_result(style, table, entry, side));
		break;
	case COLUMN_FORMULA:
		put_formula(printer, entry, side);
		break;
	case COLUMN_PERIOD:
		text_put_unsigned(cell, compared_period(table, entry, side), 0);
		break;
	case COLUMN_COST:
		put_cost(cell, table, entry, side);
		break;
	case COLUMN_CHANGE:
		change_put_ratio(cell, entry->sides[side].change);
		break;
	case COLUMN_INTERVAL:
		change_put_interval(cell, entry->sides[side].change);
		break;
	case COLUMN_VERDICT:
		return change_verdict_name(change_verdict_of(entry->sides[side].change));
	case COLUMN_KEY:
		for (size_t i = 0; i < column->index; i++)
			key = next_key_text(key);
		return key;
	}
	return text_string(cell);
}

/* A judged change is coloured unless it is noise. perf's table needs half a point of share. */
static const char *color_of(const struct diff_printer *printer, const struct diff_column *column,
			    const struct compared_entry *entry)
{
	static const char *const colors[] = { [CHANGE_SLOWER] = RED, [CHANGE_FASTER] = GREEN };
	const struct diff_style *style = printer->style;

	if (!style->color || is_blank(printer, column, entry))
		return NULL;
	if (column->kind == COLUMN_CHANGE || column->kind == COLUMN_VERDICT)
		return colors[change_verdict_of(entry->sides[column->index].change)];
	if (column->kind != COLUMN_RESULT || !is_delta(style) || style->shows_changes)
		return NULL;

	double change = diff_result(style, printer->table, entry, column->index);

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

static void put_total(struct diff_printer *printer, size_t side)
{
	const struct compared_event *table = printer->table;
	struct cost_change change = table->total->sides[side].change;
	struct text *text = &printer->text;

	text_puts(text, side ? "# Total after:  " : "# Total before: ");
	put_cost(text, table, table->total, side);
	text->size -= ends_with(text_string(text), " "); /* the padding of a short unit */
	if (table->sides[side].runs.count > 1) {
		text_printf(text, ", the mean of %zu runs", table->sides[side].runs.count);
	} else if (printer->comparison->sides[side].count == 1) {
		text_puts(text, " in ");
		text_put_safe(text, printer->comparison->sides[side].paths[0]);
	}
	if (side) {
		text_puts(text, ": ");
		change_put_ratio(text, change);
		text_puts(text, " (");
		change_put_interval(text, change);
		text_printf(text, "), %s", change_verdict_name(change_verdict_of(change)));
	}
	text_put_char(text, '\n');
}

static void put_totals(struct diff_printer *printer)
{
	static const char *const caveats[] = {
		[NOISE_OF_SAMPLING] =
			("With one run a side, only sampling noise is known. Runs may differ "
			 "by more:\n# repeat --before and --after to allow for that."),
		[NOISE_OF_ONE_SIDE] =
			"The lone run is taken to vary as much as the other side's runs do.",
		[NOISE_OF_RUNS] = "The intervals allow for the spread between runs.",
	};

	for (size_t side = 0; side < printer->comparison->side_count; side++)
		if (side_is_compared(printer->table, side))
			put_total(printer, side);
	text_printf(&printer->text, "# %s\n#\n", caveats[side_noise_source(printer->table, 1)]);
}

static void put_header(struct diff_printer *printer)
{
	struct text *text = &printer->text;

	text_printf(text, "# Event '%s'\n#\n", printer->table->event->name);
	if (printer->style->shows_changes)
		put_totals(printer);
	text_puts(text, "# ");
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

static struct error *print_table(struct diff_printer *printer, struct sink *sink)
{
	TRY(diff_rows_sort(&printer->rows, printer->table, printer->style));
	vec_for_each(column, &printer->columns) {
		column->width = strlen(column->title);
		vec_for_each(row, &printer->rows.list) {
			size_t length = strlen(cell_of(printer, column, row->entry));

			column->width = MAX(column->width, MIN(length, DIFF_MAX_PADDING));
		}
	}
	if (!printer->style->no_headers)
		put_header(printer);
	vec_for_each(row, &printer->rows.list) {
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

static struct error *add_change_columns(struct diff_printer *printer)
{
	TRY(add_column(printer, COLUMN_COST, 0, "Before"));
	for (size_t side = 1; side < printer->comparison->side_count; side++) {
		TRY(add_column(printer, COLUMN_COST, side, "After"));
		TRY(add_column(printer, COLUMN_CHANGE, side, "Change"));
		TRY(add_column(printer, COLUMN_INTERVAL, side, "95% Interval"));
		TRY(add_column(printer, COLUMN_VERDICT, side, "Verdict"));
	}
	return NULL;
}

static struct error *choose_columns(struct diff_printer *printer)
{
	static const char *const titles[] = {
		[DIFF_DELTA_ABS] = "Delta Abs",
		[DIFF_DELTA] = "Delta",
		[DIFF_RATIO] = "Ratio",
		[DIFF_WEIGHTED] = "Weighted diff",
	};
	const struct histogram_comparison *comparison = printer->comparison;
	const struct diff_style *style = printer->style;

	TRY(add_column(printer, COLUMN_BASELINE, 0, "Baseline"));
	if (style->periods)
		TRY(add_column(printer, COLUMN_PERIOD, 0, "Base period"));
	for (size_t i = 1; i < comparison->side_count; i++) {
		TRY(add_column(printer, COLUMN_RESULT, i, titles[style->method]));
		if (style->formulas)
			TRY(add_column(printer, COLUMN_FORMULA, i, "Formula"));
		if (style->periods)
			TRY(add_column(printer, COLUMN_PERIOD, i, "Period"));
	}
	if (style->shows_changes)
		TRY(add_change_columns(printer));
	for (size_t i = 0; i < comparison->keys.count; i++)
		TRY(add_column(printer, COLUMN_KEY, i, comparison->keys.items[i]->title));
	return NULL;
}

struct error *diff_table_print(const struct judgement *judgement, const struct diff_style *style,
			       struct sink *sink)
{
	AUTO(printer_free) struct diff_printer printer = { judgement->comparison, style };

	TRY(choose_columns(&printer));
	vec_for_each(table, &judgement->tables) {
		text_puts(&printer.text, printer.table ? "\n" : "");
		printer.table = *table;
		TRY(print_table(&printer, sink));
	}
	return text_flush(&printer.text, sink);
}
