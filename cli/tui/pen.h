/* Drawing along one row of the screen. What falls outside it is dropped. */
#pragma once

#include "cli/tui/screen.h"
#include "output/table/columns.h"

enum style {
	STYLE_PLAIN = HEAT_COLD,
	STYLE_WARM = HEAT_WARM,
	STYLE_HOT = HEAT_HOT,
	STYLE_TITLE,
	STYLE_BAR,
	STYLE_SELECTED,
	STYLE_FAINT,
	STYLE_SOURCE,
	STYLE_ARROW,
	STYLE_COUNT,
};

static inline enum style style_of_percent(double percent)
{
	return (enum style)heat_of(percent);
}

void pen_choose_styles(bool color);

struct pen {
	int row, column; /* the column is negative in a view that is scrolled sideways */
	enum style style;
	bool is_selected; /* overrides the style */
};

/* A pen at the start of a row that it has filled with its style. */
struct pen pen_for_row(int row, enum style style, bool is_selected);

/* Text is printable UTF-8, and widths are in cells. */
int text_width(const char *text);
void pen_put(struct pen *pen, const char *text);
/* Pads the text to `width`, or cuts it and marks the cut. */
void pen_put_fitted(struct pen *pen, const char *text, int width);
/* One of curses' ACS_ characters, or ASCII. */
void pen_put_symbol(struct pen *pen, chtype symbol);

/* A bar across the screen: `left`, and `right` if there is room for both. */
void draw_bar(int row, const char *left, const char *right);
