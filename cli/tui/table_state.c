#include "cli/tui/table_state.h"

const struct outline_line *table_state_line(const struct table_state *state)
{
	const struct table_view *view = &state->view;

	return view->outline.lines.count ? &view->outline.lines.items[view->scroller.cursor] : NULL;
}

static uint64_t selected_id(const struct table_state *state)
{
	const struct outline_line *line = table_state_line(state);

	return line ? line->id : 0;
}

/* After the lines have changed: selects the one with this id, if it is still there. */
static void select_again(struct table_state *state, uint64_t id)
{
	struct tui_scroller *scroller = &state->view.scroller;
	size_t line = outline_find(&state->view.outline, id);

	scroller->count = state->view.outline.lines.count;
	scroller_jump(scroller, line == SIZE_MAX ? 0 : line);
	scroller_fit(scroller, LINES - TABLE_OTHER_ROWS);
}

static struct error *show_table(struct table_state *state, uint64_t id)
{
	const struct event_table *table = &state->histogram->tables.items[state->table];

	state->view.columns = columns_measure(state->histogram, table, &state->report.columns);
	TRY(outline_show(&state->view.outline, state->histogram, table));
	select_again(state, id);
	return NULL;
}

static struct error *rebuild_selecting(struct table_state *state, uint64_t id)
{
	struct histogram *histogram;

	TRY(histogram_build(state->profile, &state->options, &histogram));
	histogram_destroyp(&state->histogram);
	state->histogram = histogram;
	if (!histogram->tables.count)
		return error_new(ERROR_BAD_INPUT, "the recording has no events");
	return show_table(state, id);
}

struct error *table_state_rebuild(struct table_state *state)
{
	return rebuild_selecting(state, selected_id(state));
}

/* The first event may never have samples, such as one that only serves to derive another. */
static struct error *leave_unsampled_event(struct table_state *state)
{
	const char *message = state->view.message;

	if (!table_total(state->view.outline.table).samples)
		TRY(table_state_switch_event(state, true));
	state->view.message = message;
	return NULL;
}

struct error *table_state_refresh(struct table_state *state)
{
	TRY(rebuild_selecting(state, state->view.scroller.cursor ? selected_id(state) : 0));
	return leave_unsampled_event(state);
}

struct error *table_state_open(struct table_state *state, const struct tui_screen *screen)
{
	state->report.columns.color = false;
	state->view = (struct table_view){
		.view = { table_view_draw },
		.screen = screen,
		.outline = { &state->report },
	};
	TRY(table_state_rebuild(state));
	return leave_unsampled_event(state);
}

void table_state_free(struct table_state *state)
{
	outline_free(&state->view.outline);
	text_free(&state->view.scratch);
	histogram_destroyp(&state->histogram);
	text_free(&state->comm);
	text_free(&state->object);
	text_free(&state->symbol);
}

struct error *table_state_switch_event(struct table_state *state, bool forwards)
{
	size_t count = state->histogram->tables.count;

	for (size_t step = 1; step < count; step++) {
		size_t table = (state->table + (forwards ? step : count - step)) % count;

		if (table_total(&state->histogram->tables.items[table]).samples) {
			state->table = table;
			return show_table(state, 0);
		}
	}
	state->view.message = "No other event has samples.";
	return NULL;
}

struct error *table_state_set_limit(struct table_state *state, double percent)
{
	state->report.percent_limit = state->report.graph.threshold = percent;
	return show_table(state, selected_id(state));
}

static bool sorts_by(const struct table_state *state, enum key_shows shows, enum key_source source)
{
	return key_list_shows(&state->options.order, shows, source);
}

/* Whether all the samples of an entry, or the sources of all its branches, are in one function. */
static bool sorts_by_function(const struct table_state *state)
{
	return sorts_by(state, KEY_SHOWS_SYMBOL, KEY_OF_FUNCTION) ||
	       sorts_by(state, KEY_SHOWS_PLACE, KEY_OF_FRAME) ||
	       sorts_by(state, KEY_SHOWS_SYMBOL, KEY_OF_BRANCH_SOURCE) ||
	       sorts_by(state, KEY_SHOWS_PLACE, KEY_OF_BRANCH_SOURCE);
}

const struct function *table_state_function(const struct table_state *state)
{
	const struct outline_line *line = table_state_line(state);

	if (line && (line->node || sorts_by_function(state)))
		return line->frame->physical->function;
	return NULL;
}

static const char *keep(struct text *copy, const char *string)
{
	copy->size = 0;
	text_puts(copy, string);
	return text_string(copy);
}

struct error *table_state_zoom_thread(struct table_state *state)
{
	struct histogram_zoom *zoom = &state->options.zoom;
	const struct outline_line *line = table_state_line(state);

	if (zoom->thread || zoom->comm) {
		zoom->thread = NULL;
		zoom->comm = NULL;
	} else if (line && sorts_by(state, KEY_SHOWS_THREAD, KEY_OF_ROW)) {
		const struct key_subject *first = &line->entry->first;

		state->thread = (struct thread_name){
			first->row->context->thread->pid, first->row->context->thread->tid,
			keep(&state->comm, first->row->context->thread->life->comm)
		};
		zoom->thread = &state->thread;
	} else if (line && sorts_by(state, KEY_SHOWS_COMM, KEY_OF_ROW)) {
		zoom->comm = keep(&state->comm, line->entry->first.row->context->thread->comm);
	} else {
		state->view.message = "Sort by comm or pid to zoom to a thread.";
	}
	return text_error(&state->comm) ?: table_state_rebuild(state);
}

struct error *table_state_zoom_object(struct table_state *state)
{
	struct histogram_zoom *zoom = &state->options.zoom;
	const struct outline_line *line = table_state_line(state);

	if (zoom->object)
		zoom->object = NULL;
	else if (line && (sorts_by(state, KEY_SHOWS_OBJECT, KEY_OF_FUNCTION) ||
			  table_state_function(state)))
		zoom->object =
			keep(&state->object, function_object_short_name(line->frame->function));
	else
		state->view.message = "Sort by dso or sym to zoom to an object.";
	return text_error(&state->object) ?: table_state_rebuild(state);
}

struct error *table_state_zoom_symbol(struct table_state *state, const char *part)
{
	state->options.zoom.symbol = *part ? keep(&state->symbol, part) : NULL;
	return text_error(&state->symbol) ?: table_state_rebuild(state);
}

struct error *table_state_zoom_out(struct table_state *state)
{
	struct histogram_zoom *zoom = &state->options.zoom;

	if (TAKE(zoom->symbol) || TAKE(zoom->object) || TAKE(zoom->thread) || TAKE(zoom->comm))
		return table_state_rebuild(state);
	state->view.message = "Press q to quit.";
	return NULL;
}

static bool can_unfold(const struct table_state *state)
{
	return table_state_line(state) && table_state_line(state)->can_unfold;
}

struct error *table_state_toggle(struct table_state *state)
{
	uint64_t id = selected_id(state);

	if (!can_unfold(state))
		return NULL;
	TRY(outline_toggle(&state->view.outline, state->view.scroller.cursor));
	select_again(state, id);
	return NULL;
}

struct error *table_state_unfold_below(struct table_state *state, bool unfold)
{
	uint64_t id = selected_id(state);

	if (!can_unfold(state))
		return NULL;
	TRY(outline_unfold_below(&state->view.outline, state->view.scroller.cursor, unfold));
	select_again(state, id);
	return NULL;
}

struct error *table_state_unfold_all(struct table_state *state, bool unfold)
{
	struct table_outline *outline = &state->view.outline;
	size_t *cursor = &state->view.scroller.cursor;

	while (!unfold && table_state_line(state) && table_state_line(state)->depth)
		*cursor = outline_parent(outline, *cursor);

	uint64_t id = selected_id(state);

	TRY(outline_unfold_all(outline, unfold));
	select_again(state, id);
	return NULL;
}
