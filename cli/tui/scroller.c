#include "cli/tui/scroller.h"

#include "cli/tui/screen.h"

enum {
	SHIFT_STEP = 16,
	LONGEST_SHIFT = 4096,
};

static size_t minus(size_t number, size_t less)
{
	return number - MIN(number, less);
}

bool scroller_handle(struct tui_scroller *scroller, int key)
{
	switch (key) {
	case KEY_UP:
		scroller->cursor = minus(scroller->cursor, 1);
		break;
	case KEY_DOWN:
		scroller->cursor++;
		break;
	case KEY_PPAGE:
		scroller->cursor = minus(scroller->cursor, scroller->height);
		scroller->top = minus(scroller->top, scroller->height);
		break;
	case KEY_NPAGE:
	case ' ':
		scroller->cursor += scroller->height;
		scroller->top += scroller->height;
		break;
	case KEY_HOME:
		scroller->cursor = 0;
		break;
	case KEY_END:
		scroller->cursor = scroller->count;
		break;
	case KEY_RIGHT:
	case '>':
		scroller->shift = MIN(scroller->shift + SHIFT_STEP, LONGEST_SHIFT);
		break;
	case KEY_LEFT:
	case '<':
		if (!scroller->shift)
			return false;
		scroller->shift -= SHIFT_STEP;
		break;
	default:
		return false;
	}
	scroller_fit(scroller, (int)scroller->height);
	return true;
}

void scroller_jump(struct tui_scroller *scroller, size_t line)
{
	scroller->cursor = line;
	if (line < scroller->top || line >= scroller->top + scroller->height)
		scroller->top = minus(line, scroller->height / 2);
}

void scroller_fit(struct tui_scroller *scroller, int height)
{
	scroller->height = (size_t)MAX(height, 1);
	scroller->cursor = MIN(scroller->cursor, minus(scroller->count, 1));
	scroller->top = MIN(scroller->top, minus(scroller->count, scroller->height));
	scroller->top = MIN(scroller->top, scroller->cursor);
	scroller->top = MAX(scroller->top, minus(scroller->cursor + 1, scroller->height));
}
