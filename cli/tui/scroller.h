/* The cursor in a list of lines, and the part of the list that is on the screen. */
#pragma once

#include "base/macros.h"

struct scroller {
	size_t count, cursor;
	size_t top, height;
	int shift; /* cells scrolled off to the left */
};

/* Handles the keys that move, and returns false for any other, or for Left at the margin. */
bool scroller_handle(struct scroller *scroller, int key);
/* Moves the cursor, and centres it if it was out of sight. */
void scroller_jump(struct scroller *scroller, size_t line);
/* Before drawing: brings the cursor into the list and into a window of this height. */
void scroller_fit(struct scroller *scroller, int height);
