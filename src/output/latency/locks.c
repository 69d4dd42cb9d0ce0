/* `lock contention`: the waits for the kernel's locks, by caller, by lock or by thread. */
#include <inttypes.h>

#include "output/latency/latency.h"
#include "profile/table/span_keys.h"

static const struct lock_column {
	const char *name, *title, *key;
	int width;
} lock_columns[] = {
	{ "contended", "contended", "count", 10 }, { "wait_total", "total wait", "total", 12 },
	{ "wait_max", "max wait", "max", 12 },	   { "wait_min", "min wait", "min", 12 },
	{ "avg_wait", "avg wait", "mean", 12 },	   { "median_wait", "median wait", "median", 12 },
	{ "p99_wait", "p99 wait", "p99", 12 },
};

struct lock_layout {
	const struct contention_style *style;
	const struct lock_column *order, *shown[ARRAY_SIZE(lock_columns)];
	size_t count;
};

static struct error *find_column(struct slice name, const char *flag,
				 const struct lock_column **column)
{
	AUTO(text_free) struct text names = { 0 };

	for (*column = lock_columns; *column < lock_columns + ARRAY_SIZE(lock_columns); ++*column) {
		if (slice_is(name, (*column)->name))
			return NULL;
		text_printf(&names, " %s", (*column)->name);
	}
	return error_new(ERROR_USAGE, "%s: '%.*s' is none of%s", flag, SLICE_ARGS(name),
			 text_string(&names));
}

static struct error *show_columns(struct lock_layout *layout, const char *list)
{
	for (struct slice rest = slice_of(list); rest.size;) {
		const struct lock_column *column;
		size_t place = 0;

		TRY(find_column(slice_cut(&rest, ','), "--field", &column));
		while (place < layout->count && layout->shown[place] != column)
			place++;
		layout->shown[place] = column;
		layout->count = MAX(layout->count, place + 1);
	}
	return NULL;
}

static struct error *lay_out(const struct contention_style *style, struct lock_layout *layout)
{
	*layout = (struct lock_layout){ style };
	TRY(find_column(slice_of(style->key ?: "wait_total"), "--key", &layout->order));
	TRY(show_columns(layout, style->fields ?: "contended,wait_total,wait_max,avg_wait"));
	if (style->extras.percentiles)
		TRY(show_columns(layout, "median_wait,p99_wait"));
	return show_columns(layout, layout->order->name);
}

struct error *contention_put_keys(const struct contention_style *style, struct text *keys)
{
	static const char *const of_rows[] = { "lock_type,caller", "lock,lock_class", "pid" };
	struct lock_layout layout;

	TRY(lay_out(style, &layout));
	text_printf(keys, "%s,%s", layout.order->key, of_rows[style->rows]);
	for (size_t i = 0; i < layout.count; i++)
		text_printf(keys, ",%s", layout.shown[i]->key);
	return text_error(keys);
}

static void put_titles(struct text *out, const struct lock_layout *layout)
{
	static const char *const titles[][2] = { { "type", "caller" },
						 { "address", "symbol" },
						 { "pid", "comm" } };
	const char *separator = layout->style->separator, *const *last =
								  titles[layout->style->rows];
	bool is_by_lock = layout->style->rows == CONTENTION_BY_LOCK;

	text_puts(out, separator ? "# output: " : "");
	for (size_t i = 0; i < layout->count; i++)
		text_printf(out, "%*s%s ", separator ? 0 : layout->shown[i]->width,
			    layout->shown[i]->title, separator ?: "");
	if (!separator)
		text_printf(out, "  %*s   %s\n\n", is_by_lock ? 16 : 10, last[0], last[1]);
	else if (is_by_lock)
		text_printf(out, "%s%s %s%s type\n", last[0], separator, last[1], separator);
	else
		text_printf(out, "%s%s %s\n", last[0], separator, last[1]);
}

static void put_numbers(struct text *out, const struct lock_layout *layout,
			const struct histogram_entry *entry)
{
	const char *separator = layout->style->separator;

	for (size_t i = 0; i < layout->count; i++) {
		const struct lock_column *column = layout->shown[i];
		uint64_t number = sort_key_called(column->key)->count(entry->counts);

		if (separator || column == lock_columns)
			text_put_unsigned(out, number, separator ? 0 : column->width);
		else
			put_length(out, number, column->width);
		text_printf(out, "%s ", separator ?: "");
	}
}

static const struct key_value *value_of(const struct histogram *histogram,
					const struct histogram_entry *entry, const char *key)
{
	return entry_value(entry, histogram_slot(histogram, sort_key_called(key)));
}

/* A name must not add a field to a line of CSV. */
static void put_name(struct text *out, const char *name, const char *separator)
{
	for (; *name; name++)
		text_put_char(out, (char)(separator && *name == *separator ? '.' : *name));
}

static void put_lock(struct text *out, const struct key_value *lock, const char *type,
		     const char *separator)
{
	if (separator)
		text_printf(out, "%" PRIx64 "%s ", lock_address(lock), separator);
	else
		text_printf(out, "  %016" PRIx64 "   ", lock_address(lock));
	put_name(out, starts_with(lock->text, "0x") ? "" : lock->text, separator);
	if (separator)
		text_printf(out, "%s %s", separator, type);
	else
		text_printf(out, " (%s)", type);
}

static void put_subject(struct text *out, const struct histogram *histogram,
			const struct contention_style *style, const struct histogram_entry *entry)
{
	const struct thread_name *thread = entry->first.row->context->thread;
	const char *separator = style->separator;

	if (style->rows == CONTENTION_BY_LOCK) {
		put_lock(out, value_of(histogram, entry, "lock"),
			 value_of(histogram, entry, "lock_class")->text, separator);
		return;
	}
	text_puts(out, separator ? "" : "  ");
	if (style->rows == CONTENTION_BY_THREAD)
		text_put_signed(out, thread->tid, separator ? 0 : 10);
	else
		text_put_padded(out, value_of(histogram, entry, "lock_type")->text,
				separator ? 0 : 10);
	text_printf(out, "%s ", separator ?: "  ");
	put_name(out,
		 style->rows == CONTENTION_BY_THREAD ? thread->life->comm
						     : value_of(histogram, entry, "caller")->text,
		 separator);
}

enum {
	LOCKS_PER_PIECE = 64
};

struct lock_table {
	struct graph_context graph;
	const struct lock_layout *layout;
};

static struct error *put_entries(void *context, struct piece *piece)
{
	const struct lock_table *table = context;
	const struct graph_context *graph = &table->graph;
	const struct contention_style *style = table->layout->style;
	struct text *out = &piece->text;

	for (size_t i = piece->first; i < piece->end; i++) {
		const struct histogram_entry *entry = graph->table->entries.items[i];

		put_numbers(out, table->layout, entry);
		put_subject(out, graph->histogram, style, entry);
		text_put_char(out, '\n');
		if (style->extras.histogram)
			put_length_histogram(out, entry->counts->periods, true);
		if (graph->options->mode != GRAPH_NONE)
			TRY(call_graph_print(graph, entry, piece));
	}
	return NULL;
}

struct error *contention_print(const struct histogram *histogram,
			       const struct contention_style *style,
			       const struct graph_options *graph, struct sink *sink)
{
	AUTO(text_free) struct text out = { 0 };
	struct lock_layout layout;

	TRY(lay_out(style, &layout));
	if (!style->quiet)
		put_titles(&out, &layout);
	TRY(text_flush(&out, sink));
	vec_for_each(table, &histogram->tables) {
		struct lock_table shown = { { histogram, table, graph }, &layout };
		size_t count = MIN(table->entries.count, style->max_rows ?: SIZE_MAX);

		TRY(pieces_write(histogram->profile->pool,
				 (struct pieces){ count, LOCKS_PER_PIECE, put_entries, &shown },
				 sink));
	}
	return NULL;
}
