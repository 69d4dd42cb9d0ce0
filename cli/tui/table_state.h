/* What the table shows: the event, the zoom, the folds and the selection. It reads no keys. */
#pragma once

#include "cli/tui/table_view.h"

/* It points into itself, so it must not move. A zeroed one is free. */
struct table_state {
	const struct profile *profile;
	struct histogram_options options;
	struct report_options report;

	struct histogram *histogram;
	size_t table; /* among the histogram's */
	struct table_view view;

	/* What the zoom points at. These are copies, since a live session may be renewed. */
	struct thread_name thread;
	struct text comm, object, symbol;
};

/* Set the first three members. It opens on the first event that has samples. */
MUST_CHECK struct error *table_state_open(struct table_state *state, const struct screen *screen);
void table_state_free(struct table_state *state);

/* After a change of profile or options. The old profile may be gone. */
MUST_CHECK struct error *table_state_rebuild(struct table_state *state);
/* The same, but a cursor on the first line stays there, to keep the busiest entries in sight. */
MUST_CHECK struct error *table_state_refresh(struct table_state *state);

/* NULL if the table is empty. */
const struct outline_line *table_state_line(const struct table_state *state);
/* The function that this line stands for, or NULL if it stands for several. */
const struct function *table_state_function(const struct table_state *state);

/* Where one of these does not apply, it says why in the view's message. */

MUST_CHECK struct error *table_state_switch_event(struct table_state *state, bool forwards);
MUST_CHECK struct error *table_state_set_limit(struct table_state *state, double percent);

/* Into the selected line's, or back out. */
MUST_CHECK struct error *table_state_zoom_thread(struct table_state *state);
MUST_CHECK struct error *table_state_zoom_object(struct table_state *state);
/* To the symbols that contain `part`. */
MUST_CHECK struct error *table_state_zoom_symbol(struct table_state *state, const char *part);
/* Undoes the narrowest zoom. */
MUST_CHECK struct error *table_state_zoom_out(struct table_state *state);

/* One level of the selected line; all that is under it; every line. */
MUST_CHECK struct error *table_state_toggle(struct table_state *state);
MUST_CHECK struct error *table_state_unfold_below(struct table_state *state, bool unfold);
MUST_CHECK struct error *table_state_unfold_all(struct table_state *state, bool unfold);
