#include "output/table/columns.h"

#include <math.h>

enum {
	MODE_PREFIX_WIDTH = sizeof("[k] ") - 1,
	ADDRESS_DIGITS = 16,
	TIME_WIDTH = 12,
	TIER_INDENT = 3,
};

static unsigned natural_width(enum field metric)
{
	if (metric == FIELD_OVERHEAD_GUEST_SYS || metric == FIELD_OVERHEAD_GUEST_US)
		return 9;
	return field_is_percentage(metric) ? 8 : 12;
}

static bool shows_event(const struct columns *columns, const struct table_event *member)
{
	return member->total.samples || columns->options->keeps_empty_events;
}

const char *column_title(const struct columns *columns, enum field field)
{
	if (field == FIELD_OVERHEAD && columns->options->calls_overhead_self)
		return "Self";
	return field_infos[field].title;
}

static unsigned measure_metric(const struct columns *columns, enum field metric)
{
	unsigned each = columns->options->widths[metric] ?: natural_width(metric), width = 0;

	vec_for_each(member, &columns->table->events)
		width += shows_event(columns, member) ? natural_width(metric) : 0;
	return MAX(MAX(width, each), (unsigned)strlen(column_title(columns, metric)));
}

/* The frame whose object a key shows, or NULL. */
static const struct frame *object_frame(const struct entry *entry, enum field key)
{
	return key == FIELD_DSO	       ? entry->first.frame
	       : key == FIELD_DSO_FROM ? entry->first.row->stack->leaf
	       : key == FIELD_DSO_TO   ? entry->first.row->stack->branch_target
				       : NULL;
}

static unsigned measure_key(const struct columns *columns, enum field key)
{
	size_t width = key == FIELD_TIME ? TIME_WIDTH : strlen(column_title(columns, key));

	vec_for_each(entry, &columns->table->entries) {
		const struct key_value *value = entry_value(columns->histogram, *entry, key);
		const struct frame *frame = object_frame(*entry, key);
		size_t length = strlen(value->text) + (value->function ? MODE_PREFIX_WIDTH : 0);

		width = MAX(width, length);
		/* perf leaves room for an address beside a symbol that it does not know. */
		if (frame && width < ADDRESS_DIGITS && !columns->options->separator &&
		    !frame->function->is_named)
			width = ADDRESS_DIGITS;
	}
	return (unsigned)width;
}

struct columns columns_measure(const struct histogram *histogram, const struct event_table *table,
			       const struct column_options *options)
{
	struct columns columns = { options, histogram, table };

	for (size_t i = 0; i < options->fields.count; i++) {
		enum field field = options->fields.items[i];

		if (field_is_metric(field))
			columns.widths[field] = measure_metric(&columns, field);
		else
			columns.widths[field] =
				options->widths[field] ?: measure_key(&columns, field);
	}
	return columns;
}

void columns_put_titles(const struct columns *columns, struct text *out)
{
	const struct field_list *fields = &columns->options->fields;
	const char *separator = columns->options->separator;

	for (size_t i = 0; i < fields->count; i++) {
		enum field field = fields->items[i];
		int width = (int)columns->widths[field];

		text_printf(out, "%s%*.*s", i ? separator ?: "  " : "# ",
			    field_is_metric(field) ? width : -width, width,
			    column_title(columns, field));
	}
	text_put_char(out, '\n');
	if (separator)
		return;
	for (size_t i = 0; i < fields->count; i++) {
		text_puts(out, i ? "  " : "# ");
		text_repeat(out, '.', columns->widths[fields->items[i]]);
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

void column_put_metric(const struct columns *columns, const struct entry *entry, enum field metric,
		       struct text *out)
{
	const struct column_options *options = columns->options;
	int width =
		options->separator ? 0 : (int)(options->widths[metric] ?: natural_width(metric));

	for (size_t i = 0; i < columns->table->events.count; i++) {
		const struct table_event *member = &columns->table->events.items[i];
		uint64_t value = entry_metric(&entry->counts[i], metric);

		if (!shows_event(columns, member))
			continue;
		text_put_char(out, ' ');
		if (metric == FIELD_CHILDREN && !columns->histogram->options.children)
			text_put_padded(out, "N/A", MAX(width - 1, 0));
		else if (field_is_percentage(metric))
			put_percent(out, percent_of(value, member->total.period), MAX(width - 2, 0),
				    options->color);
		else
			text_put_unsigned(out, value, MAX(width - 1, 0));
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

static void put_key(const struct columns *columns, const struct entry *entry, enum field key,
		    struct text *out)
{
	const struct key_value *value = entry_value(columns->histogram, entry, key);
	const char *separator = columns->options->separator;
	size_t start = out->size;

	if (key == FIELD_SYMBOL_SIZE)
		text_put_padded(out, value->text, (int)columns->widths[key]);
	else
		put_key_cut(out, value, key == FIELD_CPU ? SIZE_MAX : columns->widths[key]);
	for (size_t i = start; separator && i < out->size; i++) {
		if (out->data[i] == *separator)
			out->data[i] = '.';
	}
}

/* perf pads most columns even at the end of a line. */
static bool is_padded_at_end(const struct columns *columns, const struct entry *entry,
			     enum field field)
{
	return !field_is_metric(field) && field != FIELD_SRCLINE && field != FIELD_SRCFILE &&
	       field != FIELD_TRACE && field != FIELD_TIME &&
	       !entry_value(columns->histogram, entry, field)->function;
}

void columns_put_entry(const struct columns *columns, const struct entry *entry, struct text *out)
{
	const struct field_list *fields = &columns->options->fields;
	const char *separator = columns->options->separator;

	for (size_t i = 0; i < fields->count; i++) {
		enum field field = fields->items[i];

		text_puts(out, !separator ? "  " : i ? separator : "");

		size_t end = out->size + columns->widths[field];

		if (field_is_metric(field))
			column_put_metric(columns, entry, field, out);
		else
			put_key(columns, entry, field, out);
		if (out->size < end &&
		    (i + 1 < fields->count || is_padded_at_end(columns, entry, field)))
			text_repeat(out, ' ', end - out->size);
	}
	text_put_char(out, '\n');
}

void columns_put_tier_titles(const struct columns *columns, const struct field_list *keys,
			     struct text *out)
{
	const struct field_list *fields = &columns->options->fields;
	size_t metrics_width = TIER_INDENT * (keys->count - 1), keys_width = 0;

	text_puts(out, "# ");
	text_repeat(out, ' ', metrics_width);
	for (size_t i = 0; i < fields->count; i++) {
		enum field field = fields->items[i];

		if (field_is_metric(field)) {
			text_printf(out, "%*s  ", (int)columns->widths[field],
				    column_title(columns, field));
			metrics_width += columns->widths[field] + 2;
		}
	}

	size_t start = out->size;

	for (size_t i = 0; i < keys->count; i++) {
		const char *title = column_title(columns, keys->items[i]);

		text_printf(out, "%s%s", i ? " / " : "", title + strspn(title, " "));
		keys_width = MAX(keys_width, i * TIER_INDENT + columns->widths[keys->items[i]]);
	}
	keys_width = MAX(keys_width, out->size - start);
	text_puts(out, "\n# ");
	text_repeat(out, '.', metrics_width - 2);
	text_puts(out, "  ");
	text_repeat(out, '.', keys_width);
	text_puts(out, "\n#\n");
}

void columns_put_tier(const struct columns *columns, const struct field_list *keys,
		      struct tier tier, struct text *out)
{
	const struct field_list *fields = &columns->options->fields;
	struct key_value value =
		*entry_value(columns->histogram, tier.entry, keys->items[tier.depth]);

	text_repeat(out, ' ', TIER_INDENT * tier.depth);
	for (size_t i = 0; i < fields->count; i++) {
		if (field_is_metric(fields->items[i])) {
			text_puts(out, "  ");
			column_put_metric(columns, tier.entry, fields->items[i], out);
		}
	}
	text_repeat(out, ' ', TIER_INDENT * (keys->count - 1) + 2);
	value.text += strspn(value.text, " ");
	put_key_cut(out, &value, columns->widths[keys->items[tier.depth]]);
	text_put_char(out, '\n');
}

double entry_percent(const struct event_table *table, const struct entry *entry)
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
