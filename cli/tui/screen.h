/* The terminal: taking it over, giving it back whatever happens, and reading keys. */
#pragma once

#define NCURSES_NOMACROS
#include <curses.h>

#include "cli/tui/feed.h"

enum {
	KEY_ESCAPE = 27,
	KEY_NEWS = KEY_MAX + 1, /* the feed has a new profile */
};

/* Embed one. A dialog draws itself over the view that opened it. */
struct view {
	void (*draw)(struct view *view);
};

/* A zeroed one is closed. */
struct screen {
	SCREEN *terminal;
	struct feed *feed; /* or NULL */
	bool is_frozen;	   /* keep news back */
	bool is_quitting;  /* every view should return */
};

MUST_CHECK struct error *screen_open(struct screen *screen, struct feed *feed);
/* Suits AUTO(). */
void screen_close(struct screen *screen);

/*
 * Shows what was drawn and waits. Enter is always '\n'. Only a caller that `takes_news` gets
 * KEY_NEWS. A terminal that has gone away yields KEY_ESCAPE and sets `is_quitting`.
 */
MUST_CHECK struct error *screen_next_key(struct screen *screen, bool takes_news, int *key);
