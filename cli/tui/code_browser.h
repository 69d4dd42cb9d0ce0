/* Reading annotated code: moving about in a function, and following its calls. */
#pragma once

#include "cli/tui/screen.h"
#include "profile/code/annotation.h"
#include "profile/table/histogram.h"

struct code_scope {
	const struct profile **profile;	      /* replaced when the screen's feed has news */
	const struct histogram_options *rows; /* which rows of the profile count */
	const struct event_table *table;      /* whose events to show; read only at the start */
	struct annotation_options *options;   /* keeps what the user toggles */
};

/* Browses a function's code. Fails as annotate() does if that first function cannot be shown. */
MUST_CHECK struct error *browse_code(struct tui_screen *screen, const struct code_scope *scope,
				     const struct function *function);

/* Whether an error only says why some code cannot be shown. */
bool error_is_about_code(const struct error *error);
