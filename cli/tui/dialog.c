#include "cli/tui/dialog.h"

#include "cli/tui/pen.h"
#include "cli/tui/scroller.h"

enum {
	BORDER_WIDTH = 4, /* a line and a space on each side */
	WIDEST_MESSAGE = 72,
	KEY_DELETE = 127,
	KEY_ERASE_LINE = 'U' & 0x1f,
};

struct dialog_box {
	const char *title;
	const char *const *items;
	struct tui_scroller scroller;
	bool is_menu;
};

static void draw_edge(struct tui_pen pen, int width, chtype left, const char *label, chtype right)
{
	int end = pen.column + width + BORDER_WIDTH - 1;

	pen_put_symbol(&pen, left);
	if (*label) {
		pen.style = STYLE_TITLE;
		pen_put_symbol(&pen, ' ');
		pen_put_fitted(&pen, label, MIN(text_width(label), width));
		pen_put_symbol(&pen, ' ');
		pen.style = STYLE_PLAIN;
	}
	while (pen.column < end)
		pen_put_symbol(&pen, ACS_HLINE);
	pen_put_symbol(&pen, right);
}

static void draw_box(struct dialog_box *box)
{
	struct tui_scroller *scroller = &box->scroller;
	int width = text_width(box->title), height = MIN((int)scroller->count, LINES - 2);

	for (size_t i = 0; i < scroller->count; i++)
		width = MAX(width, text_width(box->items[i]));
	width = MAX(MIN(width, COLS - BORDER_WIDTH), 1);
	scroller_fit(scroller, height);

	struct tui_pen corner = { (LINES - height - 2) / 2, (COLS - width - BORDER_WIDTH) / 2 };

	draw_edge(corner, width, ACS_ULCORNER, box->title, ACS_URCORNER);
	for (size_t i = scroller->top; i < scroller->top + scroller->height; i++) {
		struct tui_pen pen = { ++corner.row, corner.column };

		pen_put_symbol(&pen, ACS_VLINE);
		pen.is_selected = box->is_menu && i == scroller->cursor;
		pen_put_symbol(&pen, ' ');
		pen_put_fitted(&pen, box->items[i], width);
		pen_put_symbol(&pen, ' ');
		pen.is_selected = false;
		pen_put_symbol(&pen, ACS_VLINE);
	}
	corner.row++;
	draw_edge(corner, width, ACS_LLCORNER,
		  scroller->top + scroller->height < scroller->count ? "more below" : "",
		  ACS_LRCORNER);
}

static struct error *run_box(struct tui_screen *screen, struct tui_view *view,
			     struct dialog_box *box, int *key)
{
	struct tui_scroller *scroller = &box->scroller;

	do {
		view->draw(view);
		draw_box(box);
		TRY(screen_next_key(screen, false, key));
		/* Without a cursor to show, an arrow scrolls at once. */
		if (!box->is_menu)
			scroller->cursor =
				scroller->top + (*key == KEY_UP ? 0 : scroller->height - 1);
		scroller->shift = 0;
	} while (*key == KEY_RESIZE || scroller_handle(scroller, *key));
	return NULL;
}

struct error *dialog_choose(struct tui_screen *screen, struct tui_view *view, const char *title,
			    const char *const *items, size_t count, size_t *chosen)
{
	struct dialog_box box = {
		.title = title, .items = items, .scroller = { .count = count }, .is_menu = true
	};
	int key;

	TRY(run_box(screen, view, &box, &key));
	*chosen = key == '\n' ? box.scroller.cursor : count;
	return NULL;
}

struct error *dialog_show(struct tui_screen *screen, struct tui_view *view, const char *title,
			  const char *const *items, size_t count)
{
	struct dialog_box box = { title, items, { .count = count } };
	int key;

	return run_box(screen, view, &box, &key);
}

struct error *dialog_tell(struct tui_screen *screen, struct tui_view *view, const char *title,
			  const char *message)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(vec_free) VEC(const char *) wrapped = { 0 };
	size_t width = (size_t)MAX(MIN(COLS - BORDER_WIDTH, WIDEST_MESSAGE), 1);

	do {
		size_t length = strnlen(message, width + 1);

		if (length > width) {
			const char *space = memrchr(message, ' ', length);

			length = space && space > message ? (size_t)(space - message) : width;
		}

		const char *line = TRY_ALLOC(arena_string(&arena, message, length));

		TRY(vec_push(&wrapped, line));
		message += length + (message[length] == ' ');
	} while (*message);
	return dialog_show(screen, view, title, wrapped.items, wrapped.count);
}

static void edit(struct text *typed, int key)
{
	if (key == KEY_BACKSPACE || key == KEY_DELETE || key == '\b') {
		while (typed->size && (typed->data[--typed->size] & 0xc0) == 0x80)
			continue;
	} else if (key == KEY_ERASE_LINE) {
		typed->size = 0;
	} else if (key >= ' ' && key <= UINT8_MAX) {
		text_put_char(typed, (char)key);
	}
}

struct error *dialog_ask(struct tui_screen *screen, struct tui_view *view, const char *question,
			 struct text *answer, bool *was_answered)
{
	AUTO(text_free) struct text typed = { 0 };
	int key;

	do {
		view->draw(view);

		struct tui_pen pen = pen_for_row(LINES - 1, STYLE_TITLE, false);

		pen.column =
			MIN(0, COLS - 1 - text_width(question) - text_width(text_string(&typed)));
		pen_put(&pen, question);
		pen.style = STYLE_PLAIN;
		pen_put(&pen, text_string(&typed));
		pen.is_selected = true;
		pen_put_symbol(&pen, ' ');
		TRY(screen_next_key(screen, false, &key));
		edit(&typed, key);
	} while (key != '\n' && key != KEY_ESCAPE);
	if ((*was_answered = key == '\n')) {
		answer->size = 0;
		text_put_safe(answer, text_string(&typed));
	}
	return text_error(&typed) ?: text_error(answer);
}
