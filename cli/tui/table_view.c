#include "cli/tui/table_view.h"

#include "cli/tui/pen.h"

enum {
	GAP = 2,
	NARROWEST_KEY = 7,
	WIDEST_OBJECT = 28, /* so that one long name does not push the rest aside */
	/* Other keys give way until the last one, usually the symbol, has this much. */
	ROOM_FOR_LAST_KEY = 36,
	TREE_INDENT = 3,
};

static struct text *scratch(struct table_view *view)
{
	view->scratch.size = 0;
	return &view->scratch;
}

static bool may_shrink(const struct table_column *column)
{
	return !key_is_metric(column->slot.key) && !column->given_width;
}

static void fit_widths(const struct table_view *view, int widths[KEY_LIST_CAPACITY])
{
	const struct table_column *columns = view->columns.items;
	size_t last = view->columns.count - 1;
	int excess = -COLS;

	for (size_t i = 0; i < view->columns.count; i++) {
		const struct sort_key *key = columns[i].slot.key;

		widths[i] = (int)columns[i].width;
		if (i < last && key->shows == KEY_SHOWS_OBJECT && key_is_of_frame(key) &&
		    may_shrink(&columns[i]) &&
		    !view->columns.histogram->options.style.full_object_paths)
			widths[i] = MIN(widths[i], WIDEST_OBJECT);
		excess += GAP + (i == last ? MIN(widths[i], MAX(ROOM_FOR_LAST_KEY, COLS / 2))
					   : widths[i]);
	}
	while (excess > 0) {
		int *widest = NULL;

		for (size_t i = 0; i < last; i++) {
			if (may_shrink(&columns[i]) &&
			    widths[i] > (widest ? *widest : NARROWEST_KEY))
				widest = &widths[i];
		}
		if (!widest)
			break;
		--*widest;
		excess--;
	}
}

static void put_zoom(const struct histogram_zoom *zoom, struct text *out)
{
	if (zoom->thread)
		text_printf(out, ", Thread: %s(%d)", zoom->thread->comm, zoom->thread->tid);
	if (zoom->comm)
		text_printf(out, ", Thread: %s", zoom->comm);
	if (zoom->object)
		text_printf(out, ", DSO: %s", zoom->object);
	if (zoom->symbol)
		text_printf(out, ", Symbol: %s", zoom->symbol);
	if (zoom->no_user)
		text_puts(out, ", no user code");
	if (zoom->no_kernel)
		text_puts(out, ", no kernel code");
}

static void draw_heading(struct table_view *view)
{
	const struct histogram_options *options = &view->outline.histogram->options;
	struct weight total = table_total(view->outline.table);
	struct text *out = scratch(view);

	text_puts(out, "Samples: ");
	put_short_count(out, total.samples);
	out->size -= out->size && out->data[out->size - 1] == ' ';
	text_puts(out, " of '");
	put_table_name(out, view->outline.table);
	text_put_char(out, '\'');
	put_zoom(&options->zoom, out);
	if (options->is_relative)
		text_puts(out, ", relative");
	text_put_char(out, '\0');

	size_t right = out->size;

	if (view->screen->is_frozen)
		text_puts(out, "frozen");
	else if (view->screen->feed)
		view->screen->feed->describe(view->screen->feed, out);
	else
		text_printf(out, "Event count (approx.): %llu", (unsigned long long)total.period);

	const char *both = text_string(out);

	draw_bar(0, both, out->failed ? "" : both + right);
}

static void draw_titles(struct table_view *view, const int *widths)
{
	struct tui_pen pen = pen_for_row(1, STYLE_TITLE, false);

	pen.column = -view->scroller.shift;
	for (size_t i = 0; i < view->columns.count; i++) {
		const char *title = view->columns.items[i].title;
		int indent = key_is_metric(view->columns.items[i].slot.key)
				     ? widths[i] - text_width(title)
				     : 0;

		pen.column += GAP + indent;
		pen_put_fitted(&pen, title, widths[i] - indent);
	}
}

static void put_fold_mark(struct tui_pen *pen, const struct outline_line *line)
{
	pen_put(pen, !line->can_unfold ? "  " : line->is_unfolded ? "- " : "+ ");
}

static void draw_entry(struct table_view *view, struct tui_pen *pen,
		       const struct outline_line *line, const int *widths)
{
	uint64_t whole = view->outline.table->events.items[0].total.period;

	put_fold_mark(pen, line);
	for (size_t i = 0; i < view->columns.count; i++, pen->column += GAP) {
		const struct table_column *column = &view->columns.items[i];
		struct text *cell = scratch(view);

		pen->style = STYLE_PLAIN;
		if (!key_is_metric(column->slot.key)) {
			put_key_value(cell, entry_value(line->entry, column->slot));
		} else {
			column_put_metric(&view->columns, column, line->entry, cell);
			if (column->slot.key->format == METRIC_PERCENT)
				pen->style = style_of_percent(
					percent_of(entry_metric(view->outline.table, line->entry, 0,
								column->slot),
						   whole));
		}
		if (i + 1 == view->columns.count && !column->given_width)
			pen_put(pen, text_string(cell));
		else
			pen_put_fitted(pen, text_string(cell), widths[i]);
	}
}

/* Whether a frame is in another object than the frame before it in its call chain. */
static bool changes_object(const struct histogram *histogram, const struct outline_line *line)
{
	const struct call_node *parent = line->node->parent;
	const struct frame *before =
		!line->whole	      ? line[-1].frame
		: parent->frame_count ? call_node_frame(histogram, parent, parent->frame_count - 1)
				      : line->entry->first.frame;

	return frame_object(before) != frame_object(line->frame);
}

static void draw_frame(struct table_view *view, struct tui_pen *pen,
		       const struct outline_line *line)
{
	const struct table_outline *outline = &view->outline;
	struct graph_context graph = { outline->histogram, outline->table,
				       &outline->options->graph };

	pen->column += TREE_INDENT * (int)line->depth;
	put_fold_mark(pen, line);
	if (line->whole) {
		call_graph_put_value(&graph, line->node->total, line->whole, scratch(view));
		pen->style = style_of_percent(percent_of(line->node->total.period, line->whole));
		pen_put(pen, text_string(&view->scratch));
		pen->column++;
	}
	call_graph_put_frame(&graph, line->frame, scratch(view));
	pen->style = STYLE_PLAIN;
	pen_put(pen, text_string(&view->scratch));
	if (!changes_object(outline->histogram, line))
		return;
	pen->column += GAP;
	pen->style = STYLE_FAINT;
	pen_put(pen, function_object_short_name(line->frame->function));
}

static void draw_hints(struct table_view *view)
{
	const struct histogram *histogram = view->outline.histogram;
	struct text *out = scratch(view);
	size_t events = 0;

	vec_for_each(table, &histogram->tables)
		events += table_total(table).samples > 0;
	text_puts(out, "? help  ");
	if (histogram->options.chains)
		text_puts(out, "Enter unfold  r reverse  ");
	text_puts(out, "a annotate  / search  t/d zoom  ");
	text_puts(out, events > 1 ? "Tab event  q quit" : "q quit");
	draw_bar(LINES - 1, view->message ?: text_string(out), "");
}

void table_view_draw(struct tui_view *base)
{
	struct table_view *view = container_of(base, struct table_view, view);
	struct tui_scroller *scroller = &view->scroller;
	int widths[KEY_LIST_CAPACITY] = { 0 };

	erase();
	scroller_fit(scroller, LINES - TABLE_OTHER_ROWS);
	fit_widths(view, widths);
	draw_heading(view);
	draw_titles(view, widths);
	for (size_t i = scroller->top; i < MIN(scroller->top + scroller->height, scroller->count);
	     i++) {
		const struct outline_line *line = &view->outline.lines.items[i];
		struct tui_pen pen = pen_for_row(TABLE_FIRST_ROW + (int)(i - scroller->top),
						 STYLE_PLAIN, i == scroller->cursor);

		pen.column = -scroller->shift;
		if (line->node)
			draw_frame(view, &pen, line);
		else
			draw_entry(view, &pen, line, widths);
	}
	if (!scroller->count)
		pen_put(&(struct tui_pen){ TABLE_FIRST_ROW, GAP, STYLE_FAINT },
			view->screen->feed ? "No samples yet." : "No samples to show.");
	draw_hints(view);
}
