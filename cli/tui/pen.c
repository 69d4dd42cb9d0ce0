#include "cli/tui/pen.h"

#include <wchar.h>

static attr_t attributes[STYLE_COUNT];

void pen_choose_styles(bool color)
{
	static const struct {
		short foreground, background;
		attr_t with_color, without;
	} looks[STYLE_COUNT] = {
		[STYLE_PLAIN] = { -1, -1 },
		[STYLE_WARM] = { COLOR_GREEN, -1 },
		[STYLE_HOT] = { COLOR_RED, -1, A_BOLD, A_BOLD },
		[STYLE_TITLE] = { -1, -1, A_BOLD, A_BOLD },
		[STYLE_BAR] = { COLOR_WHITE, COLOR_BLUE, A_BOLD, A_REVERSE },
		[STYLE_SELECTED] = { -1, -1, A_REVERSE, A_REVERSE },
		[STYLE_FAINT] = { -1, -1, A_DIM, A_DIM },
		[STYLE_SOURCE] = { COLOR_CYAN, -1, A_NORMAL, A_DIM },
		[STYLE_ARROW] = { COLOR_MAGENTA, -1, A_BOLD, A_BOLD },
	};

	color = color && has_colors() && start_color() == OK && use_default_colors() == OK;
	for (short style = 1; style < (short)STYLE_COUNT; style++) {
		attributes[style] = looks[style].without;
		if (color &&
		    init_pair(style, looks[style].foreground, looks[style].background) == OK)
			attributes[style] = (attr_t)COLOR_PAIR(style) | looks[style].with_color;
	}
}

static attr_t pen_attributes(const struct tui_pen *pen)
{
	return attributes[pen->is_selected ? STYLE_SELECTED : pen->style];
}

struct tui_pen pen_for_row(int row, enum tui_style style, bool is_selected)
{
	struct tui_pen pen = { .row = row, .style = style, .is_selected = is_selected };

	mvhline(row, 0, ' ' | pen_attributes(&pen), COLS);
	return pen;
}

/* Takes one character off the text. One that this locale cannot show becomes '?'. */
static wchar_t next_character(const char **text, int *width)
{
	wchar_t character;
	size_t size = mbrtowc(&character, *text, strnlen(*text, 4), &(mbstate_t){ 0 });

	if (size <= 4 && (*width = wcwidth(character)) >= 0) {
		*text += size;
		return character;
	}
	while ((*++*text & 0xc0) == 0x80)
		continue;
	*width = 1;
	return L'?';
}

int text_width(const char *text)
{
	int total = 0, width;

	for (; *text; total += width)
		next_character(&text, &width);
	return total;
}

static void put_up_to(struct tui_pen *pen, const char *text, int end)
{
	attrset((int)pen_attributes(pen));
	for (int width; *text; pen->column += width) {
		wchar_t character = next_character(&text, &width);

		if (pen->column + width > MIN(end, COLS))
			break;
		if (pen->column >= 0)
			mvaddnwstr(pen->row, pen->column, &character, 1);
	}
	if (*text)
		pen->column = MAX(pen->column, MIN(end, COLS));
	attrset(A_NORMAL);
}

void pen_put(struct tui_pen *pen, const char *text)
{
	put_up_to(pen, text, COLS);
}

void pen_put_fitted(struct tui_pen *pen, const char *text, int width)
{
	int end = pen->column + width;
	bool is_cut = text_width(text) > width;

	put_up_to(pen, text, end - is_cut);
	if (is_cut && width > 0) {
		pen->column = end - 1;
		pen_put(pen, MB_CUR_MAX > 1 ? "\u2026" : "~");
	}
	while (pen->column < end)
		pen_put_symbol(pen, ' ');
}

void pen_put_symbol(struct tui_pen *pen, chtype symbol)
{
	if (pen->column >= 0 && pen->column < COLS)
		mvaddch(pen->row, pen->column, symbol | pen_attributes(pen));
	pen->column++;
}

void draw_bar(int row, const char *left, const char *right)
{
	struct tui_pen pen = pen_for_row(row, STYLE_BAR, false);
	int room = COLS - text_width(right) - 2;

	if (text_width(left) > room) {
		pen_put_fitted(&pen, left, COLS);
		return;
	}
	pen_put_fitted(&pen, left, room + 1);
	pen_put(&pen, right);
}
