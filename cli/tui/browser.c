#include "cli/tui/browser.h"

#include "cli/flags/graph.h"
#include "cli/tui/code_browser.h"
#include "cli/tui/dialog.h"
#include "cli/tui/table_view.h"

static const char *const help[] = {
	"Up Down    Move; so do PgUp, PgDn, Home and End",
	"Left Right Scroll sideways; Left also goes up, or zooms out",
	"Enter +    Unfold or fold one level of the call graph",
	"e c        Unfold or fold all that is under this line",
	"E C        Unfold or fold everything",
	"r          Reverse the call graphs: callers or callees",
	"a          Annotate this function",
	"m          Menu",
	"t d        Zoom to this thread or object, or back out",
	"K U        Hide or show kernel or user code",
	"/          Show only symbols that contain a text",
	"Esc        Zoom out",
	"L          Set the percent limit",
	"F          Percentages of all samples, or of those shown",
	"V          Show objects by name or by path",
	"Tab        Next event; Shift-Tab goes back",
	"f z        Live: freeze; show only the last interval",
	"q          Quit",
};

struct browser {
	struct screen screen;
	struct browser_options options;
	const struct profile *profile;
	struct histogram *histogram;
	size_t table; /* among the histogram's */
	struct table_view view;

	/* What the zoom points at. These are copies, since a live session may be replaced. */
	struct thread_name thread;
	struct text comm, object, symbol;
};

static void browser_free(struct browser *browser)
{
	screen_close(&browser->screen);
	outline_free(&browser->view.outline);
	text_free(&browser->view.scratch);
	histogram_destroyp(&browser->histogram);
	text_free(&browser->comm);
	text_free(&browser->object);
	text_free(&browser->symbol);
}

/* NULL if the table is empty. */
static const struct outline_line *selected(const struct browser *browser)
{
	const struct table_view *view = &browser->view;

	return view->outline.lines.count ? &view->outline.lines.items[view->scroller.cursor] : NULL;
}

static uint64_t selected_id(const struct browser *browser)
{
	return selected(browser) ? selected(browser)->id : 0;
}

/* After the lines have changed: selects the one with this id, if it is still there. */
static void select_again(struct browser *browser, uint64_t id)
{
	struct scroller *scroller = &browser->view.scroller;
	size_t line = outline_find(&browser->view.outline, id);

	scroller->count = browser->view.outline.lines.count;
	scroller_jump(scroller, line == SIZE_MAX ? 0 : line);
	scroller_fit(scroller, LINES - TABLE_OTHER_ROWS);
}

static struct error *show_table(struct browser *browser, uint64_t id)
{
	const struct event_table *table = &browser->histogram->tables.items[browser->table];

	browser->view.columns =
		columns_measure(browser->histogram, table, &browser->options.report.columns);
	TRY(outline_show(&browser->view.outline, browser->histogram, table));
	select_again(browser, id);
	return NULL;
}

/* It touches nothing of the old histogram, whose profile may be gone. */
static struct error *rebuild_selecting(struct browser *browser, uint64_t id)
{
	struct histogram *histogram;

	TRY(histogram_build(browser->profile, &browser->options.histogram, &histogram));
	histogram_destroyp(&browser->histogram);
	browser->histogram = histogram;
	if (!browser->histogram->tables.count)
		return error_new(ERROR_BAD_INPUT, "the recording has no events");
	return show_table(browser, id);
}

static struct error *rebuild(struct browser *browser)
{
	return rebuild_selecting(browser, selected_id(browser));
}

/* A cursor on the first line stays there, so that the busiest entries stay in sight. */
static struct error *take_news(struct browser *browser)
{
	uint64_t id = browser->view.scroller.cursor ? selected_id(browser) : 0;

	TRY(browser->screen.feed->take(browser->screen.feed, true, &browser->profile));
	return rebuild_selecting(browser, id);
}

static struct error *switch_table(struct browser *browser, bool forwards)
{
	size_t count = browser->histogram->tables.count;

	for (size_t step = 1; step < count; step++) {
		size_t table = (browser->table + (forwards ? step : count - step)) % count;

		if (table_total(&browser->histogram->tables.items[table]).samples) {
			browser->table = table;
			return show_table(browser, 0);
		}
	}
	browser->view.message = "No other event has samples.";
	return NULL;
}

static bool sorts_by(const struct browser *browser, enum field key)
{
	return field_list_has(&browser->options.histogram.order, key);
}

/* The function that the selected line stands for, or NULL if it stands for several. */
static const struct function *selected_function(const struct browser *browser)
{
	static const enum field keys[] = { FIELD_SYMBOL,      FIELD_SYMOFF,    FIELD_SRCLINE,
					   FIELD_SYMBOL_FROM, FIELD_ADDR_FROM, FIELD_SRCLINE_FROM };
	const struct outline_line *line = selected(browser);

	for (size_t i = 0; line && i < ARRAY_SIZE(keys); i++) {
		if (line->node || sorts_by(browser, keys[i]))
			return line->frame->physical->function;
	}
	return NULL;
}

static struct error *annotate_selected(struct browser *browser)
{
	const struct function *function = selected_function(browser);
	struct code_scope scope = {
		.profile = &browser->profile,
		.rows = &browser->options.histogram,
		.table = browser->view.outline.table,
		.options = &browser->options.annotation,
	};

	if (!function) {
		browser->view.message = "This line is not one function; sort by sym to annotate.";
		return NULL;
	}

	AUTO(error_freep) struct error *error = browse_code(&browser->screen, &scope, function);

	if (browser->screen.feed)
		TRY(rebuild(browser));
	if (error_is_about_code(error))
		return dialog_tell(&browser->screen, &browser->view.view, "Cannot annotate",
				   error->message);
	return TAKE(error);
}

static const char *keep(struct text *copy, const char *string)
{
	copy->size = 0;
	text_puts(copy, string);
	return text_string(copy);
}

static struct error *zoom_thread(struct browser *browser)
{
	struct zoom *zoom = &browser->options.histogram.zoom;
	const struct outline_line *line = selected(browser);

	if (zoom->thread || zoom->comm) {
		zoom->thread = NULL;
		zoom->comm = NULL;
	} else if (line && sorts_by(browser, FIELD_PID)) {
		browser->thread = *line->entry->first.row->thread;
		browser->thread.comm = keep(&browser->comm, line->entry->first.thread_comm);
		zoom->thread = &browser->thread;
	} else if (line && sorts_by(browser, FIELD_COMM)) {
		zoom->comm = keep(&browser->comm, line->entry->first.row->thread->comm);
	} else {
		browser->view.message = "Sort by comm or pid to zoom to a thread.";
	}
	return text_error(&browser->comm) ?: rebuild(browser);
}

static struct error *zoom_object(struct browser *browser)
{
	struct zoom *zoom = &browser->options.histogram.zoom;
	const struct outline_line *line = selected(browser);

	if (zoom->object)
		zoom->object = NULL;
	else if (line && (sorts_by(browser, FIELD_DSO) || selected_function(browser)))
		zoom->object =
			keep(&browser->object, function_object_short_name(line->frame->function));
	else
		browser->view.message = "Sort by dso or sym to zoom to an object.";
	return text_error(&browser->object) ?: rebuild(browser);
}

static struct error *zoom_symbol(struct browser *browser)
{
	bool was_answered;

	TRY(dialog_ask(&browser->screen, &browser->view.view,
		       "Show symbols that contain: ", &browser->symbol, &was_answered));
	if (!was_answered)
		return NULL;
	browser->options.histogram.zoom.symbol =
		browser->symbol.size ? text_string(&browser->symbol) : NULL;
	return rebuild(browser);
}

/* Undoes the narrowest zoom. */
static struct error *zoom_out(struct browser *browser)
{
	struct zoom *zoom = &browser->options.histogram.zoom;

	if (TAKE(zoom->symbol) || TAKE(zoom->object) || TAKE(zoom->thread) || TAKE(zoom->comm))
		return rebuild(browser);
	browser->view.message = "Press q to quit.";
	return NULL;
}

static struct error *set_limit(struct browser *browser)
{
	AUTO(text_free) struct text answer = { 0 };
	bool was_answered;
	double limit;

	TRY(dialog_ask(&browser->screen, &browser->view.view,
		       "Hide what is under this percentage: ", &answer, &was_answered));
	if (was_answered && parse_percent(text_string(&answer), &limit)) {
		browser->options.report.percent_limit = browser->options.report.graph.threshold =
			limit;
		return show_table(browser, selected_id(browser));
	}
	browser->view.message = was_answered ? "That is not a number from 0 to 100." : NULL;
	return NULL;
}

static struct error *quit(struct browser *browser)
{
	browser->screen.is_quitting = true;
	return NULL;
}

static struct error *open_menu(struct browser *browser)
{
	static struct error *(*const actions[])(struct browser *) = { annotate_selected,
								      zoom_thread, zoom_object,
								      zoom_symbol, quit };
	const struct zoom *zoom = &browser->options.histogram.zoom;
	const struct function *function = selected_function(browser);
	const char *items[ARRAY_SIZE(actions)] = {
		"a  Annotate",
		zoom->thread || zoom->comm ? "t  Zoom out of the thread"
					   : "t  Zoom into this thread",
		zoom->object ? "d  Zoom out of the object" : "d  Zoom into this object",
		"/  Search for symbols",
		"q  Quit",
	};
	size_t chosen;

	TRY(dialog_choose(&browser->screen, &browser->view.view, function ? function->name : "Menu",
			  items, ARRAY_SIZE(items), &chosen));
	return chosen < ARRAY_SIZE(actions) ? actions[chosen](browser) : NULL;
}

static struct error *fold(struct browser *browser, int key)
{
	struct outline *outline = &browser->view.outline;
	size_t line = browser->view.scroller.cursor;

	if (!selected(browser))
		return NULL;
	while (key == 'C' && outline->lines.items[line].depth)
		line = outline_parent(outline, line);

	uint64_t id = outline->lines.items[line].id;

	if (key == 'E' || key == 'C')
		TRY(outline_unfold_all(outline, key == 'E'));
	else if (key == 'e' || key == 'c')
		TRY(outline_unfold_below(outline, line, key == 'e'));
	else if (selected(browser)->can_unfold)
		TRY(outline_toggle(outline, line));
	else if (key == '\n')
		return browser->options.enter_annotates ? annotate_selected(browser)
							: open_menu(browser);
	select_again(browser, id);
	return NULL;
}

/* The switch that a key flips, or NULL. */
static bool *switch_of(struct browser *browser, int key)
{
	struct histogram_options *options = &browser->options.histogram;
	struct feed *feed = browser->screen.feed;

	switch (key) {
	case 'r':
		return &options->callers_first;
	case 'K':
		return &options->zoom.no_kernel;
	case 'U':
		return &options->zoom.no_user;
	case 'F':
		return &options->is_relative;
	case 'V':
		return &options->style.full_object_paths;
	case 'f':
		return feed ? &browser->screen.is_frozen : NULL;
	case 'z':
		return feed ? &feed->forgets : NULL;
	default:
		return NULL;
	}
}

static struct error *move_or_switch(struct browser *browser, int key)
{
	struct scroller *scroller = &browser->view.scroller;
	bool *flipped = switch_of(browser, key);

	if (flipped) {
		*flipped = !*flipped;
		return rebuild(browser);
	}
	if (scroller_handle(scroller, key) || key != KEY_LEFT)
		return NULL;
	if (!selected(browser) || !selected(browser)->depth)
		return zoom_out(browser);
	scroller_jump(scroller, outline_parent(&browser->view.outline, scroller->cursor));
	return NULL;
}

static struct error *handle(struct browser *browser, int key)
{
	switch (key) {
	case KEY_NEWS:
		return take_news(browser);
	case '\n':
	case '+':
	case 'e':
	case 'c':
	case 'E':
	case 'C':
		return fold(browser, key);
	case 'a':
		return annotate_selected(browser);
	case 'm':
		return open_menu(browser);
	case 't':
		return zoom_thread(browser);
	case 'd':
		return zoom_object(browser);
	case '/':
		return zoom_symbol(browser);
	case KEY_ESCAPE:
		return zoom_out(browser);
	case 'L':
		return set_limit(browser);
	case '\t':
	case KEY_BTAB:
		return switch_table(browser, key == '\t');
	case '?':
	case 'h':
	case KEY_F(1):
		return dialog_show(&browser->screen, &browser->view.view, "Keys", help,
				   ARRAY_SIZE(help));
	case 'q':
		return quit(browser);
	default:
		return move_or_switch(browser, key);
	}
}

struct error *tui_browse(const struct profile *profile, const struct browser_options *options)
{
	AUTO(browser_free) struct browser browser = { .options = *options, .profile = profile };

	browser.options.report.columns.color = false;
	browser.view = (struct table_view){
		.view = { table_view_draw },
		.screen = &browser.screen,
		.outline = { &browser.options.report },
	};
	TRY(screen_open(&browser.screen, options->feed));
	TRY(rebuild(&browser));
	if (!table_total(browser.view.outline.table).samples)
		TRY(switch_table(&browser, true));
	browser.view.message = NULL;
	while (!browser.screen.is_quitting) {
		int key;

		table_view_draw(&browser.view.view);
		TRY(screen_next_key(&browser.screen, true, &key));
		if (key != KEY_NEWS)
			browser.view.message = NULL;
		TRY(handle(&browser, key));
	}
	return NULL;
}

struct error *tui_annotate(const struct profile *profile, const struct annotation_options *options,
			   const struct function *function)
{
	struct field_list fields = { { FIELD_OVERHEAD, FIELD_DSO, FIELD_SYMBOL }, 3 };
	struct browser_options chooser = {
		.histogram = { .order = fields, .grouping = GROUP_ALL },
		.report = { .columns = { fields }, .graph = { GRAPH_NONE } },
		.annotation = *options,
		.enter_annotates = true,
	};
	AUTO(histogram_destroyp) struct histogram *histogram = NULL;
	AUTO(screen_close) struct screen screen = { 0 };

	if (!function)
		return tui_browse(profile, &chooser);
	TRY(histogram_build(profile, &chooser.histogram, &histogram));
	TRY(screen_open(&screen, NULL));
	return browse_code(&screen,
			   &(struct code_scope){ .profile = &profile,
						 .rows = &chooser.histogram,
						 .table = histogram->tables.items,
						 .options = &chooser.annotation },
			   function);
}
