/* Drawing along one row of the screen. What falls outside it is dropped. */
#pragma once

#include "cli/tui/screen.h"
#include "output/table/columns.h"

enum tui_style {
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

static inline enum tui_style style_of_percent(double percent)
{
	return (enum tui_style)heat_of(percent);
}

void pen_choose_styles(bool color);

struct tui_pen {
	int row, column; /* the column is negative in a view that is scrolled sideways */
	enum tui_style style;
	bool is_selected; /* overrides the style */
};

/* Fills a row with a style, and returns a pen at the start of that row. */
struct tui_pen pen_for_row(int row, enum tui_style style, bool is_selected);

/* Returns the width of printable UTF-8 in screen cells, the unit of all widths of a pen. */
int text_width(const char *text);
void pen_put(struct tui_pen *pen, const char *text);
/* Pads the text to `width`, or cuts it and marks the cut. */
void pen_put_fitted(struct tui_pen *pen, const char *text, int width);
/* Draws one of curses' ACS_ characters, or an ASCII character. */
void pen_put_symbol(struct tui_pen *pen, chtype symbol);

/* Draws a bar across the screen with `left`, and with `right` if there is room for both. */
void draw_bar(int row, const char *left, const char *right);
