/* The browser's first screen: one event's table. This file only draws it. */
#pragma once

#include "cli/tui/outline.h"
#include "cli/tui/screen.h"
#include "cli/tui/scroller.h"

enum {
	TABLE_FIRST_ROW = 2, /* under the heading and the titles */
	TABLE_OTHER_ROWS = TABLE_FIRST_ROW + 1,
};

struct table_view {
	struct tui_view view;
	const struct tui_screen *screen;
	struct table_outline outline;
	struct table_columns columns;
	struct tui_scroller scroller;
	const char *message; /* in place of the hints; or NULL */
	struct text scratch;
};

void table_view_draw(struct tui_view *view);
