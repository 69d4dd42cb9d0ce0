#include "output/table/columns.h"

#include <math.h>

#include "output/latency/lengths.h"

enum {
	MODE_PREFIX_WIDTH = sizeof("[k] ") - 1,
	ADDRESS_DIGITS = 16,
	TIER_INDENT = 3,
};

static bool shows_event(const struct table_columns *columns, const struct table_event *member)
{
	return member->total.samples || columns->options->keeps_empty_events;
}

static unsigned measure_metric(const struct table_columns *columns,
			       const struct table_column *column)
{
	unsigned each = column->slot.key->width, width = 0;

	vec_for_each(member, &columns->table->events)
		width += shows_event(columns, member) ? each : 0;
	return MAX(MAX(width, column->given_width ?: each), (unsigned)strlen(column->title));
}

static unsigned measure_values(const struct table_columns *columns,
			       const struct table_column *column)
{
	const struct sort_key *key = column->slot.key;
	size_t width = MAX(key->width, strlen(column->title));
	/* perf leaves room for an address beside a symbol that it does not know. */
	bool leaves_room = key->shows == KEY_SHOWS_OBJECT && !columns->options->separator;

	vec_for_each(entry, &columns->table->entries) {
		const struct key_value *value = entry_value(*entry, column->slot);
		size_t length = strlen(value->text) + (value->function ? MODE_PREFIX_WIDTH : 0);

		width = MAX(width, length);
		if (leaves_room && width < ADDRESS_DIGITS &&
		    !key_subject_for(key, (*entry)->first).frame->function->is_named)
			width = ADDRESS_DIGITS;
	}
	return (unsigned)width;
}

struct table_columns columns_measure(const struct histogram *histogram,
				     const struct event_table *table,
				     const struct column_options *options)
{
	struct table_columns columns = { options, histogram, table };

	for (size_t i = 0; i < options->keys.count; i++) {
		const struct sort_key *key = options->keys.items[i];

		if (!event_table_has_key(table, key))
			continue;

		struct table_column *column = &columns.items[columns.count++];

		*column = (struct table_column){ histogram_slot(histogram, key), key->title,
						 .given_width = options->widths[i] };
		if (options->is_beside_children && key->title_beside_children)
			column->title = key->title_beside_children;
		if (key_is_metric(key))
			column->width = measure_metric(&columns, column);
		else
			column->width = column->given_width ?: measure_values(&columns, column);
	}
	return columns;
}

void columns_put_titles(const struct table_columns *columns, struct text *out)
{
	const char *separator = columns->options->separator;

	for (size_t i = 0; i < columns->count; i++) {
		const struct table_column *column = &columns->items[i];
		const struct sort_key *key = column->slot.key;
		bool aligns_right = key_is_metric(key) || key->layout & KEY_TITLE_ALIGNS_RIGHT;
		int width = (int)column->width;

		text_printf(out, "%s%*.*s", i ? separator ?: "  " : "# ",
			    aligns_right ? width : -width, width, column->title);
	}
	text_put_char(out, '\n');
	if (separator)
		return;
	for (size_t i = 0; i < columns->count; i++) {
		text_puts(out, i ? "  " : "# ");
		text_repeat(out, '.', columns->items[i].width);
	}
	text_puts(out, "\n#\n");
}

static void put_two_decimals(struct text *out, double number, int width)
{
	double hundredths = number * 100, rounded = round(hundredths);

	/* Only printf knows which way a number this near to half goes. */
	if (fabs(hundredths - rounded) > 0.4999 || hundredths > 1e9) {
		text_printf(out, "%*.2f", width, number);
		return;
	}
	text_put_unsigned(out, (uint64_t)rounded / 100, MAX(width - 3, 0));
	text_put_char(out, '.');
	text_put_unsigned_digits(out, (uint64_t)rounded % 100, 2);
}

void put_percent(struct text *out, double percent, int width, bool color)
{
	const char *heat = color ? heat_color(percent) : NULL;

	if (heat)
		text_puts(out, heat);
	put_two_decimals(out, percent, width);
	text_put_char(out, '%');
	if (heat)
		text_puts(out, PLAIN);
}

/* Appends a metric's number for one event of the table. */
static void put_number(const struct table_columns *columns, struct key_slot metric,
		       const struct histogram_entry *entry, size_t member, int width,
		       struct text *out)
{
	uint64_t value = entry_metric(columns->table, entry, member, metric);

	switch (metric.key->format) {
	case METRIC_PERCENT:
	case METRIC_SHARE:
		put_percent(out, entry_ratio(columns->table, entry, member, metric),
			    MAX(width - 1, 0), columns->options->color);
		break;
	case METRIC_PERIOD:
		if (event_is_clock(columns->table->events.items[member].event) &&
		    !columns->options->separator)
			put_length(out, value, width);
		else
			text_put_unsigned(out, value, width);
		break;
	case METRIC_COUNT:
		text_put_unsigned(out, value, width);
		break;
	case METRIC_MEAN:
		text_printf(out, "%*.1f", width,
			    entry_ratio(columns->table, entry, member, metric));
		break;
	}
}

void column_put_metric(const struct table_columns *columns, const struct table_column *column,
		       const struct histogram_entry *entry, struct text *out)
{
	const struct sort_key *key = column->slot.key;
	int width = columns->options->separator ? 0 : (int)(column->given_width ?: key->width) - 1;

	for (size_t i = 0; i < columns->table->events.count; i++) {
		if (!shows_event(columns, &columns->table->events.items[i]))
			continue;
		text_put_char(out, ' ');
		if (key->includes_callees && !columns->histogram->options.children)
			text_put_padded(out, "N/A", width);
		else
			put_number(columns, column->slot, entry, i, width, out);
	}
}

static void put_key_cut(struct text *out, const struct key_value *value, size_t width)
{
	size_t length = strlen(value->text);

	if (value->function) {
		text_put(out, (char[]){ '[', mode_letter(value->function->mode), ']', ' ' },
			 MODE_PREFIX_WIDTH);
		/* Part of an address would be another address. */
		width = !value->function->is_named  ? length
			: width > MODE_PREFIX_WIDTH ? width - MODE_PREFIX_WIDTH
						    : 0;
	}
	if (length > width) {
		for (length = width; length && (value->text[length] & 0xc0) == 0x80;)
			length--;
	}
	text_put(out, value->text, length);
	if (value->function && value->function->is_inlined)
		text_puts(out, " (inlined)");
}

void put_key_value(struct text *out, const struct key_value *value)
{
	put_key_cut(out, value, SIZE_MAX);
}

static void put_value(const struct table_columns *columns, const struct table_column *column,
		      const struct histogram_entry *entry, struct text *out)
{
	const struct key_value *value = entry_value(entry, column->slot);
	const char *separator = columns->options->separator;
	unsigned layout = column->slot.key->layout;
	size_t start = out->size;

	if (layout & KEY_ALIGNS_RIGHT)
		text_repeat(out, ' ', column->width - MIN(strlen(value->text), column->width));
	put_key_cut(out, value, layout & KEY_IS_NEVER_CUT ? SIZE_MAX : column->width);
	for (size_t i = start; separator && i < out->size; i++) {
		if (out->data[i] == *separator)
			out->data[i] = '.';
	}
}

/* perf pads most columns even at the end of a line. */
static bool is_padded_at_end(const struct table_column *column, const struct histogram_entry *entry)
{
	const struct sort_key *key = column->slot.key;

	return !key_is_metric(key) && !(key->layout & KEY_IS_RAGGED) &&
	       !entry_value(entry, column->slot)->function;
}

void columns_put_entry(const struct table_columns *columns, const struct histogram_entry *entry,
		       struct text *out)
{
	const char *separator = columns->options->separator;

	for (size_t i = 0; i < columns->count; i++) {
		const struct table_column *column = &columns->items[i];

		text_puts(out, !separator ? "  " : i ? separator : "");

		size_t end = out->size + column->width;

		if (key_is_metric(column->slot.key))
			column_put_metric(columns, column, entry, out);
		else
			put_value(columns, column, entry, out);
		if (i + 1 < columns->count || is_padded_at_end(column, entry))
			text_pad_to(out, end);
	}
	text_put_char(out, '\n');
}

/* Every key of a hierarchy has a column. */
static const struct table_column *column_of(const struct table_columns *columns,
					    const struct sort_key *key)
{
	const struct table_column *column = columns->items;

	while (column->slot.key != key)
		column++;
	return column;
}

void columns_put_tier_titles(const struct table_columns *columns, const struct key_list *keys,
			     struct text *out)
{
	size_t metrics_width = TIER_INDENT * (keys->count - 1), keys_width = 0;

	text_puts(out, "# ");
	text_repeat(out, ' ', metrics_width);
	for (size_t i = 0; i < columns->count; i++) {
		const struct table_column *column = &columns->items[i];

		if (key_is_metric(column->slot.key)) {
			text_printf(out, "%*s  ", (int)column->width, column->title);
			metrics_width += column->width + 2;
		}
	}

	size_t start = out->size;

	for (size_t i = 0; i < keys->count; i++) {
		const struct table_column *column = column_of(columns, keys->items[i]);

		text_printf(out, "%s%s", i ? " / " : "",
			    column->title + strspn(column->title, " "));
		keys_width = MAX(keys_width, i * TIER_INDENT + column->width);
	}
	keys_width = MAX(keys_width, out->size - start);
	text_puts(out, "\n# ");
	text_repeat(out, '.', metrics_width - 2);
	text_puts(out, "  ");
	text_repeat(out, '.', keys_width);
	text_puts(out, "\n#\n");
}

void columns_put_tier(const struct table_columns *columns, const struct key_list *keys,
		      struct hierarchy_tier tier, struct text *out)
{
	const struct table_column *last = column_of(columns, keys->items[tier.depth]);
	struct key_value value = *entry_value(tier.entry, last->slot);

	text_repeat(out, ' ', TIER_INDENT * tier.depth);
	for (size_t i = 0; i < columns->count; i++) {
		if (key_is_metric(columns->items[i].slot.key)) {
			text_puts(out, "  ");
			column_put_metric(columns, &columns->items[i], tier.entry, out);
		}
	}
	text_repeat(out, ' ', TIER_INDENT * (keys->count - 1) + 2);
	value.text += strspn(value.text, " ");
	put_key_cut(out, &value, last->width);
	text_put_char(out, '\n');
}

double entry_percent(const struct event_table *table, const struct histogram_entry *entry)
{
	return percent_of(entry->counts[0].total_period, table->events.items[0].total.period);
}

void put_table_name(struct text *out, const struct event_table *table)
{
	const struct event *leader = table->events.items[0].event;
	bool was_recorded_as_group = table->events.count > 1;

	vec_for_each(member, &table->events)
		was_recorded_as_group &= member->event->leader == leader;
	if (was_recorded_as_group)
		text_printf(out, "%s { ", leader->group_name ?: "anon group");
	vec_for_each(member, &table->events)
		text_printf(out, "%s%s", member->event == leader ? "" : ", ", member->event->name);
	if (was_recorded_as_group)
		text_puts(out, " }");
}

void put_short_count(struct text *out, uint64_t count)
{
	const char *unit = " KMG";
	double scaled = (double)count;

	for (; scaled > 1000 && unit[1]; unit++)
		scaled /= 1000;
	text_put_unsigned(out, (uint64_t)scaled, 0);
	text_put_char(out, *unit);
}
