/* The cursor in a list of lines, and the part of the list that is on the screen. */
#pragma once

#include "base/macros.h"

struct tui_scroller {
	size_t count, cursor;
	size_t top, height;
	int shift; /* cells scrolled off to the left */
};

/* Handles the keys that move, and returns false for any other, or for Left at the margin. */
bool scroller_handle(struct tui_scroller *scroller, int key);
/* Moves the cursor, and centres it if it was out of sight. */
void scroller_jump(struct tui_scroller *scroller, size_t line);
/* Brings the cursor into the list and into a window of this height. Call it before drawing. */
void scroller_fit(struct tui_scroller *scroller, int height);
