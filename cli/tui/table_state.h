/*
 * What the browser's table shows: the event, the zoom, the folds and the selection. browser.c reads
 * the keyboard and calls these functions. A command that does not apply to the selection succeeds,
 * and says why in the view's message.
 */
#pragma once

#include "cli/tui/table_view.h"

/* A state points into itself, so it must not move. A zeroed state may be freed. */
struct table_state {
	const struct profile *profile;
	struct histogram_options options;
	struct report_options report;

	struct histogram *histogram;
	size_t table; /* among the histogram's */
	struct table_view view;

	/* The zoom points at these copies, since a live session may be renewed. */
	struct thread_name thread;
	struct text comm, object, symbol;
};

/* Opens on the first event that has samples. Set `profile`, `options` and `report` first. */
MUST_CHECK struct error *table_state_open(struct table_state *state,
					  const struct tui_screen *screen);
void table_state_free(struct table_state *state);

/* Rebuilds the table after a change of profile or options. The old profile may have been freed. */
MUST_CHECK struct error *table_state_rebuild(struct table_state *state);
/* Rebuilds the table, but a cursor on the first line stays there, beside the busiest entries. */
MUST_CHECK struct error *table_state_refresh(struct table_state *state);

/* Returns the selected line, or NULL if the table is empty. */
const struct outline_line *table_state_line(const struct table_state *state);
/* Returns the function that the selected line stands for, or NULL if it stands for several. */
const struct function *table_state_function(const struct table_state *state);

MUST_CHECK struct error *table_state_switch_event(struct table_state *state, bool forwards);
MUST_CHECK struct error *table_state_set_limit(struct table_state *state, double percent);

/* Zooms into the selected line's thread or object, or back out if already zoomed. */
MUST_CHECK struct error *table_state_zoom_thread(struct table_state *state);
MUST_CHECK struct error *table_state_zoom_object(struct table_state *state);
/* Zooms to the symbols that contain `part`, or back out if `part` is empty. */
MUST_CHECK struct error *table_state_zoom_symbol(struct table_state *state, const char *part);
/* Undoes the narrowest zoom. */
MUST_CHECK struct error *table_state_zoom_out(struct table_state *state);

/* Folds or unfolds one level of the selected line. */
MUST_CHECK struct error *table_state_toggle(struct table_state *state);
/* Folds or unfolds everything under the selected line. */
MUST_CHECK struct error *table_state_unfold_below(struct table_state *state, bool unfold);
MUST_CHECK struct error *table_state_unfold_all(struct table_state *state, bool unfold);
