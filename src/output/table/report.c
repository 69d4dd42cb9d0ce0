#include "output/table/report.h"

#include <inttypes.h>

#include "output/data_layout.h"
#include "output/latency/lengths.h"

enum {
	LINES_PER_PIECE = 512,
	CHAINS_PER_LINE = 8, /* a call graph of so many takes as long to print as a line */
	ENTRY_FETCH_DISTANCE = 3,
};

struct table_printer {
	const struct report_options *options;
	struct table_columns columns;
	struct graph_context graph;
	struct hierarchy hierarchy;
	VEC(struct hierarchy_tier) entries; /* those that are shown */
	VEC(size_t) piece_ends;
};

static void table_printer_free(struct table_printer *printer)
{
	vec_free(&printer->entries);
	hierarchy_free(&printer->hierarchy);
	vec_free(&printer->piece_ends);
}

bool report_shows(const struct report_options *options, const struct event_table *table,
		  const struct histogram_entry *entry)
{
	return entry_percent(table, entry) >= options->percent_limit;
}

bool report_needs_text(const struct report_options *options)
{
	return options->form || options->columns.separator || options->is_hierarchy ||
	       options->has_histograms || options->graph.mode == GRAPH_FLAT ||
	       options->graph.mode == GRAPH_FOLDED;
}

/* Returns the only value that the filter lets a key have, or NULL. */
static const char *only_value(const struct histogram *histogram,
			      const struct filter_options *filter, const struct sort_key *key)
{
	/*
	 * An entry needs its name where it may have no samples of its own, or be one build of two.
	 */
	bool may_hide_code = key_is_of_frame(key) && !histogram->options.children &&
			     !histogram->profile->builds.has_tags;
	const char *list = key->shows == KEY_SHOWS_COMM			     ? filter->comms
			   : key->shows == KEY_SHOWS_OBJECT && may_hide_code ? filter->objects
			   : key->shows == KEY_SHOWS_SYMBOL && may_hide_code ? filter->symbols
									     : NULL;

	return list && !strchr(list, ',') && !starts_with(list, "file://") ? list : NULL;
}

void report_put_preamble(const struct histogram *histogram, const struct filter_options *filter,
			 struct report_options *options, struct text *out)
{
	struct column_options kept = options->columns;

	kept.keys.count = 0;
	for (size_t i = 0; i < options->columns.keys.count; i++) {
		const struct sort_key *key = options->columns.keys.items[i];
		const char *value = only_value(histogram, filter, key);

		if (value) {
			text_printf(out, "# %s: ", key->name);
			text_put_safe(out, value);
			text_put_char(out, '\n');
		} else {
			kept.widths[kept.keys.count] = options->columns.widths[i];
			kept.keys.items[kept.keys.count++] = key;
		}
	}
	if (key_list_without_metrics(&kept.keys).count && !options->is_hierarchy)
		options->columns = kept;
	text_puts(out, "#\n# Total Lost Samples: ");
	text_put_unsigned(out, histogram->profile->lost_samples, 0);
	text_puts(out, "\n#\n");
}

/* An entry leads to its values, and those to their text. Sorting has scattered them. */
static void prefetch_entries(const struct table_printer *printer,
			     const struct hierarchy_tier *tiers)
{
	const struct histogram_entry *far = tiers[3 * ENTRY_FETCH_DISTANCE].entry;
	const struct histogram_entry *near = tiers[ENTRY_FETCH_DISTANCE].entry;

	prefetch(&far->frame_values);
	prefetch(&far->counts[0].total_period);
	prefetch(tiers[2 * ENTRY_FETCH_DISTANCE].entry->frame_values);
	prefetch(tiers[2 * ENTRY_FETCH_DISTANCE].entry->frame_values + 2);
	for (size_t i = 0; i < printer->columns.histogram->frame_keys.count; i++) {
		prefetch(near->frame_values[i].text);
		prefetch(near->frame_values[i].function);
	}
}

static struct error *put_entries(void *context, struct piece *piece)
{
	const struct table_printer *printer = context;
	const size_t *ends = printer->piece_ends.items;
	struct text *out = &piece->text;

	for (size_t i = piece->first ? ends[piece->first - 1] : 0; i < ends[piece->first]; i++) {
		struct hierarchy_tier tier = printer->entries.items[i];

		if (i + 3 * ENTRY_FETCH_DISTANCE < printer->entries.count)
			prefetch_entries(printer, &printer->entries.items[i]);
		if (printer->hierarchy.keys.count)
			columns_put_tier(&printer->columns, &printer->hierarchy.keys, tier, out);
		else
			columns_put_entry(&printer->columns, tier.entry, out);
		if (printer->options->has_histograms)
			put_length_histogram(
				out, tier.entry->counts->periods,
				event_is_clock(printer->columns.table->events.items->event));
		if (printer->options->graph.mode != GRAPH_NONE)
			TRY(call_graph_print(&printer->graph, tier.entry, piece));
	}
	return NULL;
}

/* The first entries have the large call graphs, so the pieces are cut by their work. */
static struct error *print_entries(struct table_printer *printer, struct sink *sink)
{
	const struct graph_context *graph = &printer->graph;
	size_t lines = 0;

	for (size_t i = 0; i < printer->entries.count; i++) {
		const struct histogram_entry *entry = printer->entries.items[i].entry;

		if (graph->options->mode != GRAPH_NONE &&
		    entry_has_tree(graph->table, entry, graph->options))
			lines += (entry->occurrences.count + entry->occurrences.longest) /
				 CHAINS_PER_LINE;
		if (++lines >= LINES_PER_PIECE || i + 1 == printer->entries.count) {
			TRY(vec_push(&printer->piece_ends, i + 1));
			lines = 0;
		}
	}
	return pieces_write(graph->histogram->profile->pool,
			    (struct pieces){ printer->piece_ends.count, 1, put_entries, printer },
			    sink);
}

static void put_neighbours_heading(const struct table_printer *printer, struct text *out)
{
	const struct table_event *counted = printer->columns.table->events.items;

	text_puts(out, "# Callers and callees of '");
	text_put_safe(out, printer->columns.histogram->options.neighbours_of);
	text_printf(out, "': %.2f%% of the event count, in %" PRIu64 " samples\n",
		    percent_of(counted->passed.period, counted->total.period),
		    counted->passed.samples);
}

static void put_heading(const struct table_printer *printer, struct text *out)
{
	const struct event_table *table = printer->columns.table;
	struct weight total = table_total(table);

	text_puts(out, "# Samples: ");
	put_short_count(out, total.samples);
	text_puts(out, table->events.count > 1 ? " of events '" : " of event '");
	put_table_name(out, table);
	text_put_char(out, '\'');
	if (printer->options->time_slices) {
		text_puts(out, " (time slices: ");
		text_put_safe(out, printer->options->time_slices);
		text_put_char(out, ')');
	}
	text_puts(out, printer->options->is_by_cost ? "\n# Total weight : "
						    : "\n# Event count (approx.): ");
	text_put_unsigned(out, total.period, 0);
	if (table->events.items->event->unit)
		text_printf(out, " (the sum of %s)", table->events.items->event->unit);
	text_put_char(out, '\n');
	if (printer->columns.histogram->options.neighbours_of)
		put_neighbours_heading(printer, out);
	if (key_list_needs(&printer->options->columns.keys) & KEY_NEEDS_TYPES)
		vec_for_each(member, &table->events)
			put_skid_note(out, member->event);
	text_puts(out, "#\n");
	if (printer->hierarchy.keys.count)
		columns_put_tier_titles(&printer->columns, &printer->hierarchy.keys, out);
	else
		columns_put_titles(&printer->columns, out);
}

static struct error *offer(struct table_printer *printer, struct hierarchy_tier tier)
{
	const struct report_options *options = printer->options;
	bool is_full = options->max_entries && printer->entries.count == options->max_entries;

	if (is_full || !report_shows(options, printer->columns.table, tier.entry))
		return NULL;
	return vec_push(&printer->entries, tier);
}

static struct error *choose_entries(struct table_printer *printer)
{
	const struct event_table *table = printer->columns.table;

	if (printer->options->is_hierarchy)
		TRY(hierarchy_build(printer->columns.histogram, table, &printer->hierarchy));
	if (printer->hierarchy.keys.count) {
		vec_for_each(tier, &printer->hierarchy.tiers)
			TRY(offer(printer, *tier));
	} else {
		vec_for_each(entry, &table->entries)
			TRY(offer(printer, (struct hierarchy_tier){ *entry }));
	}
	return NULL;
}

static struct error *print_table(const struct histogram *histogram, const struct event_table *table,
				 const struct report_options *options, struct sink *sink)
{
	AUTO(text_free) struct text out = { 0 };
	AUTO(table_printer_free)
	struct table_printer printer = {
		.options = options,
		.columns = columns_measure(histogram, table, &options->columns),
		.graph = { .histogram = histogram,
			   .table = table,
			   .options = &options->graph,
			   .separator = options->columns.separator,
			   .skips_own_name = options->graph_skips_own_name,
			   .color = options->columns.color },
	};

	if (!printer.columns.count)
		return NULL;
	TRY(choose_entries(&printer));
	if (!options->quiet)
		put_heading(&printer, &out);
	TRY(text_flush(&out, sink));
	TRY(print_entries(&printer, sink));
	return sink->write(sink, "\n\n", 2);
}

struct error *report_print(const struct histogram *histogram, const struct report_options *options,
			   struct sink *sink)
{
	vec_for_each(table, &histogram->tables) {
		if (table_total(table).samples || options->columns.keeps_empty_events)
			TRY(print_table(histogram, table, options, sink));
	}
	return NULL;
}
