#include "cli/tui/browser.h"

#include "cli/flags/graph.h"
#include "cli/tui/code_browser.h"
#include "cli/tui/dialog.h"
#include "cli/tui/table_state.h"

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

struct table_browser {
	struct tui_screen screen;
	struct table_state table;
	struct annotation_options annotation;
	bool enter_annotates;
};

static void browser_free(struct table_browser *browser)
{
	screen_close(&browser->screen);
	table_state_free(&browser->table);
}

/* For a dialog to draw itself over. */
static struct tui_view *background(struct table_browser *browser)
{
	return &browser->table.view.view;
}

static struct error *annotate_selected(struct table_browser *browser)
{
	struct table_state *table = &browser->table;
	const struct function *function = table_state_function(table);
	struct code_scope scope = {
		.profile = &table->profile,
		.rows = &table->options,
		.table = table->view.outline.table,
		.options = &browser->annotation,
	};

	if (!table->profile->session) {
		table->view.message = "Recordings are merged here; open one alone to annotate.";
		return NULL;
	}
	if (!function) {
		table->view.message = "This line is not one function; sort by sym to annotate.";
		return NULL;
	}

	AUTO(error_freep) struct error *error = browse_code(&browser->screen, &scope, function);

	if (browser->screen.feed)
		TRY(table_state_rebuild(table));
	if (error_is_about_code(error))
		return dialog_tell(&browser->screen, background(browser), "Cannot annotate",
				   error->message);
	return TAKE(error);
}

static struct error *ask_for_symbol(struct table_browser *browser)
{
	AUTO(text_free) struct text answer = { 0 };
	bool was_answered;

	TRY(dialog_ask(&browser->screen, background(browser),
		       "Show symbols that contain: ", &answer, &was_answered));
	return was_answered ? table_state_zoom_symbol(&browser->table, text_string(&answer)) : NULL;
}

static struct error *ask_for_limit(struct table_browser *browser)
{
	AUTO(text_free) struct text answer = { 0 };
	bool was_answered;
	double limit;

	TRY(dialog_ask(&browser->screen, background(browser),
		       "Hide what is under this percentage: ", &answer, &was_answered));
	if (was_answered && parse_percent(text_string(&answer), &limit))
		return table_state_set_limit(&browser->table, limit);
	browser->table.view.message = was_answered ? "That is not a number from 0 to 100." : NULL;
	return NULL;
}

static struct error *handle(struct table_browser *browser, int key);

/* Each item begins with its key. */
static struct error *open_menu(struct table_browser *browser)
{
	const struct histogram_zoom *zoom = &browser->table.options.zoom;
	const struct function *function = table_state_function(&browser->table);
	const char *items[] = {
		"a  Annotate",
		zoom->thread || zoom->comm ? "t  Zoom out of the thread"
					   : "t  Zoom into this thread",
		zoom->object ? "d  Zoom out of the object" : "d  Zoom into this object",
		"/  Search for symbols",
		"q  Quit",
	};
	size_t chosen;

	TRY(dialog_choose(&browser->screen, background(browser), function ? function->name : "Menu",
			  items, ARRAY_SIZE(items), &chosen));
	return chosen < ARRAY_SIZE(items) ? handle(browser, items[chosen][0]) : NULL;
}

static struct error *enter(struct table_browser *browser)
{
	const struct outline_line *line = table_state_line(&browser->table);

	if (!line || line->can_unfold)
		return table_state_toggle(&browser->table);
	return browser->enter_annotates ? annotate_selected(browser) : open_menu(browser);
}

/* The switch that a key flips, or NULL. */
static bool *switch_of(struct table_browser *browser, int key)
{
	struct histogram_options *options = &browser->table.options;
	struct profile_feed *feed = browser->screen.feed;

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

static struct error *move_or_switch(struct table_browser *browser, int key)
{
	struct table_view *view = &browser->table.view;
	const struct outline_line *line = table_state_line(&browser->table);
	bool *flipped = switch_of(browser, key);

	if (flipped) {
		*flipped = !*flipped;
		return table_state_rebuild(&browser->table);
	}
	if (scroller_handle(&view->scroller, key) || key != KEY_LEFT)
		return NULL;
	if (!line || !line->depth)
		return table_state_zoom_out(&browser->table);
	scroller_jump(&view->scroller, outline_parent(&view->outline, view->scroller.cursor));
	return NULL;
}

static struct error *handle(struct table_browser *browser, int key)
{
	struct table_state *table = &browser->table;
	struct tui_screen *screen = &browser->screen;

	switch (key) {
	case KEY_NEWS:
		TRY(screen->feed->take(screen->feed, true, &table->profile));
		return table_state_refresh(table);
	case '\n':
		return enter(browser);
	case '+':
		return table_state_toggle(table);
	case 'e':
	case 'c':
		return table_state_unfold_below(table, key == 'e');
	case 'E':
	case 'C':
		return table_state_unfold_all(table, key == 'E');
	case 'a':
		return annotate_selected(browser);
	case 'm':
		return open_menu(browser);
	case 't':
		return table_state_zoom_thread(table);
	case 'd':
		return table_state_zoom_object(table);
	case '/':
		return ask_for_symbol(browser);
	case KEY_ESCAPE:
		return table_state_zoom_out(table);
	case 'L':
		return ask_for_limit(browser);
	case '\t':
	case KEY_BTAB:
		return table_state_switch_event(table, key == '\t');
	case '?':
	case 'h':
	case KEY_F(1):
		return dialog_show(screen, background(browser), "Keys", help, ARRAY_SIZE(help));
	case 'q':
		screen->is_quitting = true;
		return NULL;
	default:
		return move_or_switch(browser, key);
	}
}

struct error *tui_browse(const struct profile *profile, const struct browser_options *options)
{
	AUTO(browser_free)
	struct table_browser browser = {
		.table = { profile, options->histogram, options->report },
		.annotation = options->annotation,
		.enter_annotates = options->enter_annotates,
	};

	TRY(screen_open(&browser.screen, options->feed));
	TRY(table_state_open(&browser.table, &browser.screen));
	while (!browser.screen.is_quitting) {
		int key;

		table_view_draw(background(&browser));
		TRY(screen_next_key(&browser.screen, true, &key));
		if (key != KEY_NEWS)
			browser.table.view.message = NULL;
		TRY(handle(&browser, key));
	}
	return NULL;
}

struct error *tui_annotate(const struct profile *profile, const struct annotation_options *options,
			   const struct function *function)
{
	struct browser_options chooser = {
		.histogram = { .grouping = GROUP_ALL },
		.report = { .graph = { GRAPH_NONE } },
		.annotation = *options,
		.enter_annotates = true,
	};
	AUTO(histogram_destroyp) struct histogram *histogram = NULL;
	AUTO(screen_close) struct tui_screen screen = { 0 };

	TRY(key_list_parse(&chooser.histogram.order, "overhead,dso,symbol",
			   &(struct key_names){ "--sort" }));
	chooser.report.columns.keys = chooser.histogram.order;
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
